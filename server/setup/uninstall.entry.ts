// VS Code runs this once the extension has been removed.
import { findFolders } from '../support/folders';
import { removeHooks } from './setup';

removeHooks(findFolders());
