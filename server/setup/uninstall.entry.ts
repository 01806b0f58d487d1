// VS Code runs this once the extension has been removed.
import { findFolders } from '../support/folders';
import { removeHooks } from './hooked-files';
import { unwrapServers } from './mcp-wrapping';

unwrapServers(findFolders());
removeHooks(findFolders());
