// The preset asks before `gh`, because it acts with the user's login. Where it only reads, nobody need be asked. Patterns
// cannot say that safely: `--jq` can print variables, `--repo` can name another host, and `--web` starts a browser. So
// this goes by a list of what is known to be harmless, and anything else asks.
import { decisionWithoutRule, type Outcome } from '../policy/decide';
import { restricts } from '../policy/rule';
import type { Decision } from '../protocol/decision';
import type { Analysis, SimpleCommand } from '../shell/command';
import { isListed } from '../shell/tools';

const RULE = 'github-cli';

const READING =
  /^(pr (view|list|status|diff|checks)|issue (view|list|status)|run (view|list|watch)|(workflow|release) (view|list)|repo view|label list|auth status)$/;
const READING_API = /^\/?repos(\/[\w{][\w.{}-]*){2}\/(pulls|issues|commits|actions\/runs)(\/\w[\w-]*)*$/;
const FLAGS =
  '--comments --draft --exit-status --fail-fast --log --log-failed --name-only --paginate --patch --required --watch';
const VALUED =
  '--assignee --attempt --author --base --branch --color --commit --event --head --job --jq -q --json --label ' +
  '--limit -L --milestone --repo -R --search --state -s --status --user --workflow';
/** A number, a branch or `owner/repository`. One more part would be a host. */
const NAME = /^#?\w[\w.-]*(\/[\w.-]+)?$/;
const ON_GITHUB = /^https:\/\/github\.com\/[\w./-]+$/;
const HARMLESS_VARIABLES = 'GH_PAGER PAGER NO_COLOR CLICOLOR GH_PROMPT_DISABLED GH_NO_UPDATE_NOTIFIER';
/** Text in which a shell expands nothing. On the host, even `cd "$TOKEN"` would print a secret. */
const PLAIN_TEXT = /^(?:2>&1|[\w\s@%+:,./=;&-]|'[^']*'|"[^"$`\\]*"|\\')*$/;
const MAX_PLAIN_LENGTH = 10_000;

function isHarmlessValue(option: string, value: string): boolean {
  if (option === '--repo' || option === '-R') return NAME.test(value);
  return option === '--jq' || option === '-q' ? !/env/i.test(value) : !value.includes('://');
}

function onlyReads({ words }: SimpleCommand): boolean {
  if (!words.every(({ known }) => known)) return false;
  const operands: string[] = [];
  const args = words.slice(1).map(({ text }) => text);
  if (args.join(' ') === '--version') return true;
  for (let word = args.shift(); word !== undefined; word = args.shift()) {
    const [option = '', attached] = word.startsWith('--') ? word.split(/=(.*)/s) : [word];
    if (!word.startsWith('-')) operands.push(word);
    // Before the subcommand, gh cannot know which options take a value.
    else if (operands.length < 2 || /\s/.test(option)) return false;
    else if (isListed(VALUED, option)) {
      if (!isHarmlessValue(option, attached ?? args.shift() ?? '')) return false;
    } else if (!isListed(FLAGS, word)) return false;
  }
  const [group, action = '', ...targets] = operands;
  if (group === 'api') return targets.length === 0 && READING_API.test(action);
  return READING.test(`${group} ${action}`) && targets.every((one) => NAME.test(one) || ON_GITHUB.test(one));
}

/** Whether nothing else in a text can make `gh` do more than its words say. */
export function leavesGitHubCliAlone(
  text: string,
  { assigned, commands }: Analysis,
  runsOnHost: boolean,
): boolean {
  if (!assigned.every((name) => isListed(HARMLESS_VARIABLES, name))) return false;
  if (!runsOnHost) return true;
  // A wrapper such as `sh -c` would expand what is in quotes.
  const isBare = commands.every(({ words: [program] }) => isListed('gh cd timeout', program?.text ?? ''));
  return isBare && text.length <= MAX_PLAIN_LENGTH && PLAIN_TEXT.test(text);
}

/** Allows a command that only reads, where nothing but the preset's rule asks about it. */
export function withoutAskingToRead(outcome: Outcome, command: SimpleCommand): Outcome {
  const { decision, matches, ceiling } = outcome;
  const isOnlyThePreset = matches
    .filter(({ rule }) => restricts(rule))
    .every(
      ({ rule, guessed, loose }) => rule.origin === 'preset' && rule.name === RULE && !guessed && !loose,
    );
  const asks = decision.effect === 'ask' && decision.rule === RULE && ceiling === 'allow';
  if (!asks || !isOnlyThePreset || !onlyReads(command)) return outcome;
  const allowed = decisionWithoutRule('allow', 'This use of the GitHub CLI only reads.', decision.source);
  return { ...outcome, decision: { ...allowed, rule: RULE }, grantable: false };
}

export const isUnaskedRead = ({ effect, rule }: Decision): boolean => effect === 'allow' && rule === RULE;
