// Runs in applications, so this folder imports only itself and Node.
export {
  cloudSqlLogin,
  filesOf,
  githubToken,
  slackToken,
  sqlConnectionString,
  twitterApp,
  twitterUser,
} from './credentials.js';
export { BindingError } from './error.js';
export { BindingFiles, type ClientOptions } from './files.js';
export { service, services, type Service, type ServiceFilter } from './services.js';
export { sink, type Sink } from './sink.js';
