import { type Action, isFileAction } from '../../protocol/decision';
import { parseCommandPattern } from './command-pattern';
import { parseNamePattern } from './name-rules';
import { parseNetPattern } from './net-rules';
import { parsePathPattern } from './path-pattern';
import { PatternError } from './wildcard';

/** Says what is wrong with a pattern for this action, or returns null. */
export function patternProblem(action: Action, text: string): string | null {
  try {
    if (text === '') return 'a pattern must not be empty';
    if (isFileAction(action)) parsePathPattern(text);
    else if (action === 'run') parseCommandPattern(text);
    else if (action === 'net') parseNetPattern(text);
    else parseNamePattern(action, text);
    return null;
  } catch (error) {
    if (error instanceof PatternError) return error.message;
    throw error;
  }
}
