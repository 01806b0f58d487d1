// VS Code runs this once the extension has been removed.
import { findFolders } from '../support/folders';
import { unwrapServers } from './mcp-wrapping';
import { removeHooks } from './setup';

unwrapServers(findFolders());
removeHooks(findFolders());
