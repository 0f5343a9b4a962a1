export { features, kafkaFeatures, parseSecurity, SECURITY_KEYS, type Security } from './features.js';
export {
  SUBDOMAIN,
  TOPIC_NAME,
  configNamespace,
  dataPlaneNamespace,
  mayReadFrom,
  settings,
  settingsFrom,
  type Settings,
} from './settings.js';
export { renderTemplate } from './template.js';
