// A JVM ignores HTTPS_PROXY and SSL_CERT_FILE. It does take options from JAVA_TOOL_OPTIONS, but then announces them
// on stderr, which breaks every script that reads `java -version`. So each JDK's own `net.properties` and `cacerts`
// are covered, in the sandbox only, by copies that add the proxy and the certificates that other tools are given.

import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileNameFor } from '../../support/ids';
import { ifReachable, tryLstat } from '../files';

/** The start of a version 3 certificate in DER, which is how both of Java's store formats hold one. */
// oxlint-disable-next-line no-control-regex -- DER is a binary format.
const CERTIFICATE_START = /\x30\x82(..)\x30\x82..\xa0\x03\x02\x01\x02/gs;

function certificatesInStore(store: Buffer): Buffer[] {
  return [...store.toString('latin1').matchAll(CERTIFICATE_START)].map(({ index }) =>
    store.subarray(index, index + 4 + store.readUInt16BE(index + 2)),
  );
}

function certificatesInPem(text: string): Buffer[] {
  return [...text.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-/g)].map(([, base64 = '']) =>
    Buffer.from(base64, 'base64'),
  );
}

/** A store of trusted certificates in Java's JKS format, under the password that every JDK's own store has. */
function trustStore(certificates: Buffer[]): Buffer {
  const integer = (value: number): Buffer => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const name = (text: string): Buffer => Buffer.concat([integer(text.length).subarray(2), Buffer.from(text)]);
  const [magic, version, trustedEntry, noDate] = [0xfeedfeed, 2, 2, Buffer.alloc(8)];
  const entries = certificates.flatMap((der, number) => [
    integer(trustedEntry),
    name(`certificate-${number}`),
    noDate,
    name('X.509'),
    integer(der.length),
    der,
  ]);
  const body = Buffer.concat([integer(magic), integer(version), integer(certificates.length), ...entries]);
  // The format's checksum covers the password, this fixed phrase and the body.
  const password = Buffer.from('changeit', 'utf16le').swap16();
  return Buffer.concat([
    body,
    createHash('sha1').update(password).update('Mighty Aphrodite').update(body).digest(),
  ]);
}

export interface JavaNetwork {
  proxyPort: string;
  /** A name that changes with the certificates, and a way to read them as PEM. Unset where a JDK's own are enough. */
  certificates?: { name: string; read(): string };
}

/** Makes the copies for one sandbox, in its folder `folder`. */
export class JavaSettings {
  private readonly coversByKey = new Map<string, Map<string, string>>();

  constructor(
    private readonly folder: string,
    private readonly home: string,
  ) {}

  /** The copy for each real settings file. `programs` are the real paths of the `java` programs that the user names. */
  covers(programs: string[], network: JavaNetwork): Map<string, string> {
    const key = JSON.stringify([programs, network.proxyPort, network.certificates?.name]);
    const covers = this.coversByKey.get(key) ?? this.makeCovers(programs, network, key);
    this.coversByKey.set(key, covers);
    return covers;
  }

  private makeCovers(
    programs: string[],
    { proxyPort, certificates }: JavaNetwork,
    key: string,
  ): Map<string, string> {
    // Gradle and Maven look in these folders for the JDK that a project asks for.
    const installed = [
      '/usr/lib/jvm',
      join(this.home, '.sdkman/candidates/java'),
      join(this.home, '.gradle/jdks'),
    ].flatMap((parent) => (ifReachable(() => readdirSync(parent)) ?? []).map((name) => join(parent, name)));
    const jdks = [...programs.map((program) => dirname(dirname(program))), ...installed];
    const covers = new Map<string, string>();
    const cover = (names: string[], contentFor: (original: Buffer) => Buffer | string): void => {
      for (const path of jdks.flatMap((jdk) => names.map((name) => join(jdk, name)))) {
        const real = tryLstat(path) && ifReachable(() => realpathSync.native(path));
        const original =
          real && !covers.has(real) && tryLstat(real)?.isFile() && ifReachable(() => readFileSync(real));
        if (!real || !original) continue;
        const copy = join(this.folder, `java-${fileNameFor(key + real)}`);
        writeFileSync(copy, contentFor(original));
        covers.set(real, copy);
      }
    };

    const proxy = ['http', 'https'].map(
      (scheme) => `${scheme}.proxyHost=127.0.0.1\n${scheme}.proxyPort=${proxyPort}\n`,
    );
    cover(['conf/net.properties', 'lib/net.properties', 'jre/lib/net.properties'], (original) =>
      [original.toString('latin1'), '\njava.net.useSystemProxies=false\n', ...proxy].join(''),
    );
    if (certificates)
      cover(['lib/security/cacerts', 'jre/lib/security/cacerts'], (original) =>
        trustStore([...certificatesInStore(original), ...certificatesInPem(certificates.read())]),
      );
    return covers;
  }
}
