// These lints look at a file's settings, at the files and rules that it inherits, and at secrets in its text.
import { PRESETS } from '../../../../policy-schema/presets';
import { BUILT_IN_PREFIX } from '../../built-in';
import { respell } from '../fixes';
import type { Lint } from '../lint';
import { didYouMean } from '../spelling';

export const SETTING_LINTS: Lint[] = [
  {
    code: 'wrong-layer',
    severity: 'error',
    manual: 'Settings and other files',
    checks: {
      *settings({ yaml, spec, layerName }) {
        if (layerName !== 'workspace') return;
        const personal = {
          'sandbox.sockets': spec.sandbox?.sockets,
          'trace.keep': spec.trace?.keep,
          'trace.size': spec.trace?.size,
          'trace.otlp': spec.trace?.otlp,
          secrets: spec.secrets?.[0],
        };
        for (const [key, value] of Object.entries(personal)) {
          const message = `\`${key}\` reaches outside the workspace, so it belongs in the user's or the machine's policy`;
          if (value !== undefined) yield { message, range: yaml.rangeOf(key.split('.'), 'key') };
        }
      },
    },
  },
  {
    code: 'unreadable-file',
    severity: 'error',
    manual: 'Settings and other files',
    checks: {
      includedFile({ target, range, whyUnread }) {
        if (whyUnread === undefined) return null;
        if (target === null) return { message: whyUnread, range };
        return {
          message: `cannot extend \`${target}\`: ${whyUnread}`,
          range,
          fix: respell(range, target, PRESETS.keys()),
        };
      },
    },
  },
  {
    code: 'extends-cycle',
    severity: 'error',
    manual: 'Settings and other files',
    checks: {
      includedFile: ({ target, range, isBeingLoaded }) =>
        isBeingLoaded && { message: `cannot extend \`${target}\`: that leads back to this file`, range },
    },
  },
  {
    code: 'built-in-rule',
    severity: 'error',
    manual: 'Settings and other files',
    checks: {
      inheritedName: ({ name, range }) =>
        name.startsWith(BUILT_IN_PREFIX) && {
          message: 'a built-in rule cannot be disabled or changed',
          range,
        },
    },
  },
  {
    code: 'unknown-rule',
    severity: 'warning',
    manual: 'Settings and other files',
    checks: {
      inheritedName: ({ name, range, inheritedNames }) =>
        !name.startsWith(BUILT_IN_PREFIX) &&
        !inheritedNames.has(name) && {
          message: `no inherited rule is named \`${name}\`${didYouMean(name, inheritedNames)}`,
          range,
          fix: respell(range, name, inheritedNames, true),
        },
    },
  },
  {
    code: 'literal-secret',
    severity: 'warning',
    manual: 'Settings and other files',
    checks: {
      secretMatches({ yaml, matches }) {
        const secrets = matches
          .filter(([start, end]) => looksGenerated(yaml.text.slice(start, end)))
          .sort(([a], [b]) => a - b);
        const message =
          'this looks like a secret, and a policy is read by agents and shared through git; take it out';
        return secrets
          .filter(([start], index) => start >= (secrets[index - 1]?.[1] ?? 0))
          .map((offsets) => ({ message, range: yaml.span(offsets) }));
      },
    },
  },
];

/** A policy is full of words such as `token` and `secret`, so only text that looks made by a machine counts. */
function looksGenerated(text: string): boolean {
  return (
    text.startsWith('-----') ||
    (text.length >= 8 && /\d/.test(text) && !/^[$<[]|[*\\{]|^[A-Z_\d]+_[A-Z_\d]+$/.test(text))
  );
}
