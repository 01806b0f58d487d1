// sandbox-runtime keeps its state per process, so each session has a worker process of its own.
// The worker runs no command. It only turns one into the shell text that starts it under a Seatbelt profile.
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { describeError } from '../../support/errors';
import { runtimeProblem } from './runtime';
import type { WrapReply, WrapRequest } from './worker';
import { shellQuote } from '../../support/text';
import { SERVICES, withOwnRules } from './profile';

async function wrap({ script, rules, proxyPort }: WrapRequest): Promise<string> {
  const problem = runtimeProblem();
  if (problem) throw new Error(`${problem.message} ${problem.fix}`);
  const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
  const literal = (paths: string[]): { path: string; literal: true }[] =>
    paths.map((path) => ({ path, literal: true }));
  const config: SandboxRuntimeConfig = {
    // Without a port, the library starts a proxy of its own, which these lists make refuse everything.
    network: {
      allowedDomains: [],
      deniedDomains: [],
      allowUnixSockets: rules.sockets,
      allowMachLookup: SERVICES,
      ...(proxyPort !== undefined && { httpProxyPort: proxyPort, socksProxyPort: proxyPort }),
    },
    filesystem: {
      denyRead: literal(rules.denyRead),
      allowWrite: literal(rules.allowWrite),
      denyWrite: literal(rules.denyWrite),
    },
    allowPty: rules.terminal,
  };
  if (!SandboxManager.getConfig()) await SandboxManager.initialize(config);
  // The Linux back end reaches the proxy through these.
  const bridges = [SandboxManager.getLinuxHttpSocketPath(), SandboxManager.getLinuxSocksSocketPath()];
  const allowRead = literal([...rules.allowRead, ...bridges.filter((path) => path !== undefined)]);
  SandboxManager.updateConfig({ ...config, filesystem: { ...config.filesystem, allowRead } });
  const wrapped = await SandboxManager.wrapWithSandbox(script, '/bin/bash');
  if (process.platform !== 'darwin') return wrapped;
  return withOwnRules(wrapped, `/bin/bash -c ${shellQuote(script)}`, rules);
}

process.on('message', (request: WrapRequest) => {
  const reply = (message: WrapReply): void => void process.send?.(message);
  wrap(request).then(
    (wrapped) => reply({ wrapped }),
    (error: unknown) => reply({ problem: describeError(error) }),
  );
});

async function stop(): Promise<void> {
  if (!runtimeProblem()) await (await import('@anthropic-ai/sandbox-runtime')).SandboxManager.reset();
}

process.on('disconnect', () => void stop().finally(() => process.exit()));
