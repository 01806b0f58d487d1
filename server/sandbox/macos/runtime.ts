/** Why sandbox-runtime cannot run on this Node, if it cannot. */
export function runtimeProblem(): { message: string; fix: string } | null {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major > 22 || (major === 22 && minor >= 12)) return null;
  return {
    message: `The macOS sandbox needs Node 22.12, and Airlock runs on ${process.version}.`,
    fix: 'Install Node 22.12 or later, then run `airlock daemon stop`.',
  };
}
