import * as z from 'zod';

const login = z.looseObject({ type: z.string(), key: z.string().optional() });
const logins = z.record(z.string(), login);
export type Login = z.output<typeof login>;

/** The variables by which an agent that serves many makers' models finds a key for one. */
export const MODEL_VARIABLES =
  '(ANTHROPIC|OPENAI|AZURE_OPENAI|OPENROUTER|AI_GATEWAY|CEREBRAS|DEEPSEEK|FIREWORKS|GROQ|KIMI|MINIMAX|MISTRAL|MOONSHOT|XAI|ZAI)_';

function parsed(text: string): Record<string, Login> | undefined {
  try {
    return logins.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/**
 * Gives the new text of a file with one login for each provider, after a draft. Some kinds of login name a program to
 * run, so only those that are `isInert` get out.
 */
export function carryLogins(real: string, changed: string, isInert: (one: Login) => boolean): string {
  const [before, after] = [parsed(real.trim() || '{}'), parsed(changed)];
  if (!before || !after) return real;
  const carried = Object.entries(after).filter(([, one]) => isInert(one));
  return JSON.stringify({ ...before, ...Object.fromEntries(carried) }, null, 2);
}
