import { admitSearch, mayLeadElsewhere } from '../../gate';
import { avoidsHidden } from './name-filter';
import type { ToolAnswer, ToolUse } from './tool-call';

/** Admits a search by a tool that cannot be made to leave files out. `shell` names the tool to use instead. */
export async function unfilteredSearch(
  { call }: ToolUse,
  folder: string,
  glob: string | undefined,
  shell: string,
): Promise<ToolAnswer> {
  const ruling = await admitSearch(call, folder);
  if (!ruling.allowed) return { stop: ruling.reason };
  if (mayLeadElsewhere(call, folder, ruling.root))
    return { stop: (await call.deny(`this path may lead elsewhere. Search with ${shell}.`)).reason };
  if (await avoidsHidden(glob, ruling.hidden)) return {};
  const why = `this search would open files that the policy hides. Limit it to a kind of file, as in "**/*.ts", or search with ${shell}, which leaves them out.`;
  return { stop: (await call.deny(why)).reason };
}
