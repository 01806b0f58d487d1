// Git itself writes a draft's patch, so that binary files, modes, links and odd names come out as `git apply` takes them.
import { mkdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { removeTree, runProgram } from '../sandbox/files';
import { setupEnvironment } from '../sandbox/programs';
import { errorCode, Refusal } from '../support/errors';
import { createEntry } from '../workspace/landing/materialise';
import { findRepository } from '../workspace/repository/git';
import type { Draft } from './draft';

const MAX_PATCH_BYTES = 32 * 1024 * 1024;

/** Gives the patch of a draft's listed files. Its paths start at the top of the repository, as git's own do. */
export async function patchOf({ files, sources, workspace }: Draft): Promise<Buffer> {
  const top = findRepository(workspace.root)?.top ?? workspace.root;
  const folder = files.layer.newScratchPath();
  try {
    for (const side of ['a', 'b']) mkdirSync(join(folder, side), { recursive: true });
    for (const { path, base, after } of sources) {
      for (const [side, entry] of Object.entries({ a: base, b: after })) {
        if (!entry || entry.type === 'folder') continue;
        const copy = join(folder, side, relative(top, path));
        mkdirSync(dirname(copy), { recursive: true });
        await createEntry(copy, entry, false);
      }
    }
    const args = ['diff', '--no-index', '--binary', '--no-prefix', '--no-renames', '--no-ext-diff', 'a', 'b'];
    const env = { ...setupEnvironment(), GIT_DIR: join(folder, 'none'), GIT_CONFIG_NOSYSTEM: '1' };
    const options = { cwd: folder, env, encoding: 'buffer', maxBuffer: MAX_PATCH_BYTES } as const;
    const { stdout } = await runProgram('git', args, options).catch((error: unknown) => {
      if (errorCode(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        throw new Refusal(
          `the patch would be larger than ${MAX_PATCH_BYTES / 2 ** 20} MiB. Review the draft instead`,
        );
      // Status 1 says only that the sides differ.
      if ((error as { code?: unknown }).code !== 1) throw error;
      return error as { stdout: Buffer };
    });
    // For a file that only one side has, git names that side twice.
    const heading = /^diff --git ("?)[ab]\/(.*) ("?)[ab]\/\2$/gm;
    return Buffer.from(stdout.toString('latin1').replace(heading, 'diff --git $1a/$2 $3b/$2'), 'latin1');
  } finally {
    await removeTree(folder);
  }
}
