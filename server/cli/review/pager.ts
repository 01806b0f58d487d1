import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** A shell's exit status for a program that it cannot find. */
const NOT_FOUND = 127;

/** Shows text, through the person's pager where it is longer than the screen. Says whether the pager was used. */
export async function page(text: string): Promise<boolean> {
  const { isTTY, rows } = process.stdout;
  // A terminal that does not know its size reports no rows.
  if (isTTY && rows > 0 && text.split('\n').length > rows) {
    // As under git, `less` keeps colours, and leaves its last screen in view.
    const env = { LESS: 'FRX', ...process.env };
    const pager = spawn(process.env.PAGER || 'less -R', {
      shell: true,
      env,
      stdio: ['pipe', 'inherit', 'inherit'],
    });
    // Ctrl+C belongs to the pager while it is open, and the person may leave before it has read everything.
    const ignore = (): void => {};
    process.on('SIGINT', ignore);
    pager.stdin.on('error', ignore).end(text);
    await once(pager, 'close').finally(() => process.off('SIGINT', ignore));
    if (pager.exitCode !== NOT_FOUND) return true;
  }
  process.stdout.write(text);
  return false;
}
