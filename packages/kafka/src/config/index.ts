export { features, kafkaFeatures } from './features.js';
export { SUBDOMAIN, configNamespace, dataPlaneNamespace, settings, settingsFrom, type Settings } from './settings.js';
export { renderTemplate } from './template.js';
