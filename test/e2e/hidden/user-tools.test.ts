import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { networkNeeds, reach, useNetworkWorld } from '../../support/network-world';
import { useSite } from '../../support/servers';

const GET = `public class Get {
  public static void main(String[] urls) throws Exception {
    for (String url : urls) System.out.println(new String(new java.net.URL(url).openStream().readAllBytes()));
  }
}`;

describe("the user's tools, under the preset", () => {
  requires(...networkNeeds());

  test('come from PATH, less what a rule hides', async () => {
    const world = await useNetworkWorld(
      { rules: [{ name: 'drafts', effect: 'deny', read: '**/*.draft' }] },
      {
        files: {
          '~/kit/bin/node': '#!/bin/sh\ncat ~/kit/lib/a/b/*\n',
          '~/kit/lib/a/b/text': 'from PATH\n',
          '~/kit/lib/a/b/x.draft': 'DECOY',
        },
      },
    );
    chmodSync(world.path('~/kit/bin/node'), 0o755);
    const env = { PATH: `${world.path('~/kit/bin')}:${world.env.PATH}`, FEATURE: 'on', SERVICE: 'DECOY' };
    expect(await world.shell('node; echo $FEATURE$SERVICE', { env })).toMatchObject({
      stdout: 'from PATH\non\n',
    });
  });

  test("get uv's settings and Maven's mirrors, without their logins", async () => {
    const url = 'https://me:DECOY@a.example.test/t/DECOY/all';
    const world = await useNetworkWorld(
      {},
      {
        files: {
          '~/.config/uv/uv.toml': `\uFEFF# DECOY\r\nindex-url = "${url}"\r\nconfig-settings = { token = "DECOY" }\r\n`,
          '~/.m2/settings.xml': `<settings><servers><server><password>DECOY</password></server></servers><mirrors>
          <!-- <mirror><url>DECOY</url></mirror> --><mirror><id>ours</id><url>${url}</url></mirror></mirrors></settings>`,
        },
      },
    );
    const shown = 'https://a.example.test/t/airlock-withheld/all';
    expect((await world.shell('cd; cat .config/uv/* .m2/*')).stdout).toBe(
      `index-url = "${shown}"\n<settings><mirrors><mirror><id>ours</id><url>${shown}</url></mirror></mirrors></settings>\n`,
    );
  });

  test("reach the session's own server even by way of the proxy, and never the host's on that port", async () => {
    const { port, requests } = await useSite();
    const world = await useNetworkWorld();
    const serve = `node -e 'http.createServer((q, r) => r.end("own ")).listen(${port}, () => fs.writeFileSync("/tmp/up", ""))'`;
    const ask = ['', '--proxytunnel', `--proxy socks5h\${http_proxy#http}`].map(
      (way) => `curl -s --noproxy '' ${way} localhost:${port}`,
    );
    const { stdout } = await world.shell(
      `${serve} & until [ -e /tmp/up ]; do sleep 0.02; done; ${ask.join('; ')}; curl -s 0.0.0.0:${port}; kill $!`,
    );
    expect([stdout, requests, await world.connections()]).toEqual(['own own own own ', [], []]);
  });

  describe('on the JVM', () => {
    requires(needs.program('java'));

    test('use the proxy and trust its certificates, without a word on stderr', async () => {
      const [plain, secure] = [await useSite(), await useSite({ tls: true })];
      const rules = [
        reach('allow', `a.example.test:${plain.port}`),
        reach('allow', `b.example.test:${secure.port}`, { methods: ['GET'] }),
      ];
      const world = await useNetworkWorld({ rules }, { files: { 'Get.java': GET } });
      const ran = await world.shell(
        `java Get.java http://a.example.test:${plain.port}/ https://b.example.test:${secure.port}/`,
      );
      expect([ran.stdout, ran.stderr]).toEqual(['hello\nhello\n', expect.not.stringContaining('Picked up')]);
    });
  });
});
