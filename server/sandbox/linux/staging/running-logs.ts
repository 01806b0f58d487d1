// What a server writes waits in its own overlay until it ends, but `server > server.log &` is followed by a look at
// the log. So each such log is linked into a lower layer of later commands, which then read it as it grows. Nothing
// lands that way: a command that changes the log gets its own copy, which is judged as any write is.

import { linkSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { errorCode } from '../../../support/errors';
import { tryLstat } from '../../files';
import { makeParents } from '../overlay/layers';
import { inFolder } from '../overlay/open-folders';
import { recentFilesIn } from './recent-files';

/** A root's upper layer, to which a process that is still running writes. */
export interface RunningLayer {
  path: string;
  upper: string;
}

export const isLog = (path: string): boolean => /\.log$|\/nohup\.out$/.test(path);

function linkLog(layer: string, { path: root, upper }: RunningLayer, name: string): boolean {
  const link = makeParents(layer, root, join(root, name));
  const folders = dirname(name) === '.' ? [] : dirname(name).split('/');
  inFolder(upper, folders, (folder) => linkSync(`${folder}/${basename(name)}`, link), 'fail');
  // The server may have put something else in the log's place meanwhile.
  if (tryLstat(link)?.isFile()) return true;
  unlinkSync(link);
  return false;
}

/** Fills the new folder `layer`, and returns whether it holds any log. Of two with one name, the later one is shown. */
export function linkRunningLogs(layer: string, running: RunningLayer[], plan: SandboxPlan): boolean {
  let hasAny = false;
  for (const one of running.toReversed()) {
    for (const name of recentFilesIn(one.upper, 0)) {
      const path = join(one.path, name);
      if (!isLog(path) || plan.hides(path, false)) continue;
      try {
        hasAny = linkLog(layer, one, name) || hasAny;
      } catch (error) {
        // The name is taken, or the server has just ended or moved its log.
        if (errorCode(error) === undefined) throw error;
      }
    }
  }
  return hasAny;
}
