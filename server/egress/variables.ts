import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../support/errors';
import { sha256 } from '../support/ids';
import type { Outside } from './outside';
import sshTunnelScript from './ssh-tunnel.sh';
import { BUNDLE_VARIABLES } from './trusted-certificates';

/** Java takes a proxy from its own properties, and never from variables such as HTTPS_PROXY. */
function javaVariables(token: string, port: number, hasOwnLoopback: boolean): Record<string, string> {
  const forBothSchemes = (...properties: string[]): string[] =>
    ['http', 'https'].flatMap((scheme) => properties.map((property) => `-D${scheme}.${property}`));
  const proxy = forBothSchemes('proxyHost=127.0.0.1', `proxyPort=${port}`);
  // From 3.9 on, Maven ignores Java's properties unless it is told to use them.
  const maven = ['connector.http', 'transport.apache'].map(
    (name) => `-Daether.${name}.useSystemProperties=true`,
  );
  // With a loopback of its own, a sandbox also has mounts, and sets each JDK's default proxy. It needs no token there.
  if (hasOwnLoopback) return { MAVEN_OPTS: [...proxy, ...maven].join(' '), GRADLE_OPTS: proxy.join(' ') };
  const login = forBothSchemes('proxyUser=airlock', `proxyPassword=${token}`);
  return {
    JAVA_TOOL_OPTIONS: [
      ...proxy,
      ...login,
      '-Dhttp.nonProxyHosts=',
      '-Djdk.http.auth.tunneling.disabledSchemes=',
    ].join(' '),
    MAVEN_OPTS: maven.join(' '),
  };
}

/** Points common tools at the proxy. The token tells it which command calls. */
export function proxyVariables(token: string, port: number, hasOwnLoopback: boolean): Record<string, string> {
  const url = `http://airlock:${token}@127.0.0.1:${port}`;
  const login = Buffer.from(`airlock:${token}`).toString('base64');
  // A session's own servers are on its loopback, and so are the ports bridged to the host.
  const spelled = {
    http_proxy: url,
    https_proxy: url,
    all_proxy: url,
    no_proxy: hasOwnLoopback ? 'localhost,127.0.0.1,::1,0.0.0.0' : '',
  };
  return {
    ...spelled,
    ...Object.fromEntries(Object.entries(spelled).map(([name, value]) => [name.toUpperCase(), value])),
    NODE_USE_ENV_PROXY: '1',
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    // Otherwise git sends the token only when challenged.
    GIT_HTTP_PROXY_AUTHMETHOD: 'basic',
    ...javaVariables(token, port, hasOwnLoopback),
    AIRLOCK_TUNNEL: sshTunnelScript,
    AIRLOCK_TUNNEL_LOGIN: login,
    GIT_SSH_COMMAND: `ssh -o 'ProxyCommand=bash -c "$AIRLOCK_TUNNEL" airlock-tunnel ${port} %h %p'`,
  };
}

/** Leaves a file in the session's temporary folder, and gives its name. */
export function placeFile(tempFolder: string, text: string, mode = 0o666): string {
  const name = `.airlock-${sha256(text).slice(0, 12)}`;
  try {
    // Commands write to that folder, and `wx` follows no link that one of them left.
    writeFileSync(join(tempFolder, name), text, { flag: 'wx', mode });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  return name;
}

/** Makes common tools trust the user's own authorities and, if the proxy `opensTls`, Airlock's. */
export async function trustVariables(
  outside: Outside,
  place: (text: string) => string,
  opensTls: boolean,
): Promise<Record<string, string>> {
  const { trust } = outside;
  const airlockCertificates = opensTls ? [(await outside.authority()).certificate] : [];
  if (airlockCertificates.length + trust.own.length === 0) return {};
  const placeBundle = (userCertificates: string[]): string =>
    place(`${[...userCertificates, ...airlockCertificates].join('\n')}\n`);
  const bundle = placeBundle(trust.all);
  return {
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle])),
    // Where npm's settings name a file, it trusts nothing else.
    npm_config_cafile: bundle,
    NODE_EXTRA_CA_CERTS: placeBundle(trust.own),
  };
}
