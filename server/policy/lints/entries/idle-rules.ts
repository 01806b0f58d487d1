// These lints find a rule that is valid and does nothing, because it names something other than what was meant.
import { restricts } from '../../rule';
import { scalarText } from '../../yaml/values';
import { addKey } from '../fixes';
import { misplacedPaths, overruledAllowances } from '../idle/paths';
import { removePattern, respelled } from '../idle/problems';
import { actionOfOwnTool, agentMeantBy, unknownArguments, unknownTools } from '../idle/tools';
import type { Lint } from '../lint';
import { closest, meantBy } from '../spelling';
import { isFileAction } from '../../../protocol/decision';

const METHODS = `
  GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY PURGE SEARCH REPORT LINK UNLINK MERGE
  PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK`
  .trim()
  .split(/\s+/);
const PRIVATE_NAME = /^(\w+:\/\/)?[^/:]+\.(internal|local|lan|home\.arpa)([:/]|$)/i;

export const IDLE_RULE_LINTS: Lint[] = [
  {
    code: 'unknown-method',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      *rule({ yaml, at, rule }) {
        for (const [index, method] of (rule.methods ?? []).entries()) {
          if (METHODS.includes(method.toUpperCase())) continue;
          const meant = meantBy(method, METHODS) ?? closest(method, METHODS.slice(0, 7));
          const advice = /^(all|any)$/i.test(method) && 'a rule without `methods` covers every one';
          const why = `\`${method}\` is no HTTP method${advice ? `; ${advice}` : ''}`;
          yield respelled({ yaml, rule }, [...at, 'methods', index], why, advice ? undefined : meant);
        }
      },
    },
  },
  {
    code: 'unknown-agent',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      *rule({ yaml, at, rule }) {
        for (const [index, text] of (rule.when?.agents ?? []).entries()) {
          const [name = '', ...subagent] = text.split('/');
          const agent = agentMeantBy(name);
          const why = `no agent that Airlock connects is named \`${name}\``;
          if (agent)
            yield respelled(
              { yaml, rule },
              [...at, 'when', 'agents', index],
              why,
              [agent, ...subagent].join('/'),
            );
        }
      },
    },
  },
  {
    code: 'needs-private',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      rule({ yaml, at, rule }) {
        const index =
          rule.effect === 'allow' && rule.private === undefined
            ? rule.net?.findIndex((text) => PRIVATE_NAME.test(text))
            : -1;
        if (index === undefined || index < 0) return null;
        return {
          message: 'such a name leads to a private address, which a rule opens only with `private: true`',
          range: yaml.rangeOf([...at, 'net', index]),
          fix: addKey(yaml, at, 'private: true'),
        };
      },
    },
  },
  {
    code: 'not-a-tool',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      *rule({ yaml, at, rule }) {
        for (const [index, text] of (rule.tool ?? []).entries()) {
          const action = actionOfOwnTool(text);
          if (!action) continue;
          const range = yaml.rangeOf([...at, 'tool', index]);
          const everything = scalarText(isFileAction(action) ? '**' : '*');
          const edits = [
            { range: yaml.rangeOf([...at, 'tool'], 'key'), newText: action },
            { range, newText: everything },
          ];
          const canRewrite = restricts(rule) && rule.tool?.length === 1 && !rule.args && !rule.except;
          yield {
            message: `\`${text}\` is judged by \`${action}\` rules, so no \`tool\` rule sees it`,
            range,
            fix: canRewrite
              ? { title: `Change to ${action}: ${everything}, for every agent`, edits, widens: true }
              : removePattern(yaml, at, ['tool', index], rule.tool?.length),
          };
        }
      },
    },
  },
  {
    code: 'unknown-tool',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      ruleInLayer: (subject) => subject.rule.tool && [...unknownTools(subject), ...unknownArguments(subject)],
    },
  },
  {
    code: 'unknown-label',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: {
      *ruleInLayer({ yaml, at, rule, facts: { known } }) {
        for (const [index, label] of (rule.when?.labels ?? []).entries()) {
          const labels = known?.labels();
          if (!labels || labels.has(label)) continue;
          const why = `no rule gives a session the label \`${label}\`, so it never has it`;
          const meant = labels.size <= 1000 ? closest(label, labels) : '';
          yield respelled({ yaml, rule }, [...at, 'when', 'labels', index], why, meant);
        }
      },
    },
  },
  {
    code: 'misplaced-path',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: { ruleInLayer: misplacedPaths },
  },
  {
    code: 'overruled-allow',
    severity: 'warning',
    manual: 'Rules that miss their mark',
    checks: { ruleInLayer: overruledAllowances },
  },
];
