import { join } from 'node:path';

export const AGENT = 'pi';

export function piFolder(home: string, env: NodeJS.ProcessEnv = process.env): string {
  return env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, () => home) || join(home, '.pi', 'agent');
}
