// A build daemon stays in the overlay of the command that started it. When a later command has it build, the output
// goes to that first overlay, where the later command cannot see it. So at `staged`, build tools are told to work
// without a daemon, or to start one of their own for each command, which ends soon after.

/** `scratchFolder` is a path in the sandbox that no other command is given. */
export function variablesAgainstBuildDaemons(scratchFolder: string): Record<string, string> {
  return {
    GRADLE_OPTS: [
      '-Dorg.gradle.daemon=false',
      // These two hold where `--daemon` overrules the first.
      `-Dorg.gradle.daemon.registry.base=${scratchFolder}-gradle`,
      '-Dorg.gradle.daemon.idletimeout=2000',
      '-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process',
    ].join(' '),
    MVND_DAEMON_STORAGE: `${scratchFolder}-mvnd`,
    SCCACHE_SERVER_UDS: `${scratchFolder}-sccache`,
    NX_DAEMON: 'false',
    TURBO_DAEMON: 'false',
    DISABLE_SPRING: '1',
    MSBUILDDISABLENODEREUSE: '1',
    DOTNET_CLI_USE_MSBUILD_SERVER: '0',
    UseSharedCompilation: 'false',
  };
}
