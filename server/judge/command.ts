// Judges a command by its text, before it runs. Each simple command in it, and each file that it names, gets a
// verdict, and the strictest decides. `host` and `reveal` apply to the whole text only where one rule covers every simple
// command. Otherwise a `host` command gets a stand-in, and is judged again by its real arguments when it runs.
import { statSync } from 'node:fs';
import { isAbsolute, posix, resolve } from 'node:path';
import { type Decider, type Outcome, strictest, decisionWithoutRule } from '../policy/decide';
import type { Access, FileAccess, Rule } from '../policy/rule';
import type { EnforcedKeys, KeysLeftTo } from '../policy/rule-keys';
import { plainVerdict, type Verdict, verdictOf } from '../policy/verdict';
import { type Decision, type FileAction, LEVELS } from '../protocol/decision';
import { analyse } from '../shell/analyse';
import { type Analysis, type FileUse, pathOf, type Place, type SimpleCommand } from '../shell/command';
import { Refusal, unlessMissing } from '../support/errors';
import { expandHome, isWithin } from '../support/paths';
import { oneLine } from '../support/text';
import { leavesGitHubCliAlone, withoutAskingToRead } from './github-cli';
import { placeNewWorktrees } from './new-worktrees';
import { allowsStandIns, lineFiltersIn, standInName } from './pipelines';
import { asksAtPush, isBrokeredPushRule, type WrittenPush, writtenPush } from './git-push';
import type { Shell } from '../protocol/run';
import { fromGitBash } from '../workspace/paths/platform-names';

export type CommandKeys = EnforcedKeys<'host' | 'live' | 'reveal', KeysLeftTo<'command'>>;

export interface CommandVerdict extends Verdict {
  /** Each simple command and file operand that counted. */
  parts: Verdict[];
  pushes: WrittenPush[];
  host: boolean;
  /** The programs that get the host through a stand-in, while the rest stays in the sandbox. */
  standIns: string[];
  /** Where there are such: the verdict on starting the command, which leaves their questions until they run. */
  atStart?: Verdict & { parts: Verdict[] };
  /** The names of the variables that the text sets. */
  assigned: string[];
  live: boolean;
  /** Absolute paths of hidden files that its rule gives it. */
  reveal: string[];
  /** Absolute sources of a literal `git mv`. */
  renames: string[];
  /** The new folders beside the workspace in which it adds worktrees. */
  newWorktrees: string[];
  /** Absolute paths whose reading asks, to be shown to the command once it is approved. */
  named: string[];
  /** Every file that the text names, whether or not it counted. */
  operands: FileAccess[];
  /** What to tell the agent, where the sandbox would keep the command from what it is meant to do. */
  advice: string | null;
}

export interface CommandSetting {
  decider: Decider;
  shell?: Shell;
  /** The absolute path of the folder that the command starts in. */
  cwd: string;
  /** Throws a refusal for a path that leads nowhere. */
  locate(action: FileAction, target: string, cwd: string): FileAccess;
}

const POWERSHELL_ASKS = decisionWithoutRule(
  'ask',
  'Airlock cannot tell all that a PowerShell command does, so no rule can allow one.',
);
const UNKNOWN_COMMAND: SimpleCommand = { words: [], altered: false };

export function judgeCommand(text: string, setting: CommandSetting): CommandVerdict {
  const { asker, policy, failure } = setting.decider;
  const refuse = (decision: Decision): CommandVerdict => {
    const nothing = {
      parts: [],
      pushes: [],
      host: false,
      standIns: [],
      assigned: [],
      live: false,
      reveal: [],
      renames: [],
      newWorktrees: [],
      named: [],
      operands: [],
      advice: null,
    };
    return { ...plainVerdict('run', text, decision), ...nothing };
  };
  if (failure) return refuse(failure);
  if (LEVELS.indexOf(asker.level) < LEVELS.indexOf(policy.requiredLevel)) {
    const reason = `The policy requires level ${policy.requiredLevel}, and commands here run at ${asker.level}. \`airlock doctor\` says how to raise it.`;
    return refuse(decisionWithoutRule('deny', reason));
  }
  const analysis = analyse(text, setting.shell);
  if ('limit' in analysis)
    return refuse(decisionWithoutRule('deny', `This command cannot be judged: it ${analysis.limit}.`));
  return new CommandJudge(setting, analysis).verdict(text);
}

class CommandJudge {
  private readonly decider: Decider;
  private readonly parts: Verdict[] = [];
  private readonly labels = new Set<string>();

  constructor(
    private readonly setting: CommandSetting,
    private readonly analysis: Analysis,
  ) {
    this.decider = setting.decider;
  }

  verdict(text: string): CommandVerdict {
    const { analysis, parts } = this;
    const { level } = this.decider.asker;
    const isChecked = level === 'checked';
    const decided = this.decideCommands(analysis.commands, isChecked).map(({ access, outcome }) => ({
      command: access.command,
      rules: certainRules(outcome).filter((rule) => !isBrokeredPushRule(rule, level)),
    }));
    const rules = decided.map((one) => one.rules);
    const shared = sharedRules(rules);
    const host = shared.some((rule) => rule.host) && !analysis.evaluatesText;
    // `2>&1 | tail` opens no file, and so needs no rule that shows one.
    const filters = lineFiltersIn(analysis);
    const unfiltered = decided.filter(({ command }) => !filters.has(command)).map((one) => one.rules);
    const revealing = new Set([...shared, ...sharedRules(unfiltered)]);
    const reveal = [...revealing].flatMap((rule) =>
      (rule.reveal ?? []).flatMap((path) => this.revealable(path, rule) ?? []),
    );
    const unconfined = isChecked || host;
    const stoodIn = unconfined ? new Map<SimpleCommand, string>() : this.findStandIns(decided);
    const later = new Set<Verdict>();
    const mayReadUnasked = leavesGitHubCliAlone(text, analysis, host);

    if (this.setting.shell === 'powershell') parts.push(plainVerdict('run', text, POWERSHELL_ASKS));
    const pushes: WrittenPush[] = [];
    const hidden = unconfined && analysis.evaluatesText ? [UNKNOWN_COMMAND] : [];
    for (const { access, outcome } of this.decideCommands([...analysis.commands, ...hidden], unconfined)) {
      const shown = access.command.words.map((word) => word.text).join(' ') || '(text that cannot be known)';
      const eased = mayReadUnasked ? withoutAskingToRead(outcome, access.command) : outcome;
      const part = verdictOf(this.decider.policy.site, access, shown, eased);
      if (!unconfined && asksAtPush(access.command, outcome, level)) part.asksAtPush = true;
      parts.push(part);
      pushes.push(...writtenPush(access.command, part));
      if (stoodIn.has(access.command) && part.effect !== 'deny') later.add(part);
    }
    for (const use of analysis.files) this.judgeFile(use, unconfined, reveal);
    const hostRules = host
      ? [shared]
      : decided.filter(({ command }) => stoodIn.has(command)).map((one) => one.rules);
    for (const own of hostRules)
      this.judgeHostRules(
        text,
        own.filter((rule) => rule.host),
      );

    const missed = decided
      .flatMap((one) => (stoodIn.has(one.command) ? [] : one.rules))
      .find((rule) => (rule.host && !unconfined) || (rule.reveal && !revealing.has(rule)));
    const wanted = unconfined ? [] : analysis.worktrees.flatMap((use) => this.tryLocate(use) ?? []);
    const worktrees = placeNewWorktrees(this.decider, wanted);
    const advice = missed
      ? `Rule \`${missed.name}\` gives its command ${missed.host ? 'the host' : 'hidden files'} only where nothing else runs with it. Send that command on its own.`
      : worktrees.advice;
    const asked = parts.filter(({ action, effect }) => action === 'read' && effect === 'ask');
    const first = parts.map((part) =>
      later.has(part)
        ? plainVerdict('run', part.target, decisionWithoutRule('allow', 'It is judged when it runs.'))
        : part,
    );
    return {
      ...this.summary(text, advice, parts),
      parts,
      pushes,
      host,
      standIns: [...new Set(stoodIn.values())],
      atStart: later.size > 0 ? { ...this.summary(text, advice, first), parts: first } : undefined,
      assigned: analysis.assigned,
      live: rules.flat().some((rule) => rule.live),
      reveal,
      renames: analysis.renames.flatMap((use) => this.tryLocate(use)?.path ?? []),
      newWorktrees: worktrees.folders,
      named: asked.flatMap(({ resolved }) => resolved ?? []),
      operands: analysis.files.flatMap((use) => this.tryLocate(use) ?? []),
      advice,
    };
  }

  /** Gives the program's name for each command that can get the host through a stand-in. */
  private findStandIns(decided: { command: SimpleCommand; rules: Rule[] }[]): Map<SimpleCommand, string> {
    const found = new Map<SimpleCommand, string>();
    for (const { command, rules } of decided) {
      const name = rules.some((rule) => rule.host) && standInName(command);
      if (name) found.set(command, name);
    }
    const others = decided.map(({ command }) => command).filter((command) => !found.has(command));
    return allowsStandIns(this.decider.asker.level, this.analysis, others) ? found : new Map();
  }

  /** A simple command that needs no rule, such as `cd`, is left out unless a rule asks about it or denies it. */
  private decideCommands(
    commands: SimpleCommand[],
    unconfined: boolean,
  ): { access: Access & { action: 'run' }; outcome: Outcome }[] {
    return commands.flatMap((command) => {
      const access = { action: 'run', command } as const;
      const outcome = this.decider.decide(access, unconfined);
      const isOpposed = outcome.matches.some(({ rule }) => rule.effect === 'deny' || rule.effect === 'ask');
      return command.needsNoRule && !isOpposed ? [] : { access, outcome };
    });
  }

  private judgeHostRules(text: string, hostRules: Rule[]): void {
    const closed = this.decider.policy.hostCeilings.find(
      ({ rules }) => !hostRules.some((rule) => rules.includes(rule)),
    );
    if (!closed) return;
    const why =
      closed.layer === 'machine'
        ? "this machine's policy requires a sandbox. The user can run it themselves."
        : "the user's own policy requires a sandbox. The user can run it themselves, or add a `host` rule for it to their own policy.";
    const reason = `Rule \`${hostRules[0]?.name}\` would run this on the host, and ${why}`;
    this.parts.push(plainVerdict('run', text, decisionWithoutRule('deny', reason)));
  }

  private judgeFile(use: FileUse, unconfined: boolean, reveal: string[]): void {
    if (use.unconfinedOnly && !unconfined) return;
    const access = this.tryLocate(use) ?? (unconfined ? this.tryLocate(globFolder(use)) : null);
    if (unconfined && !(access && this.isCertain(use))) {
      const reason = 'Which file this names cannot be known, and no sandbox would stand behind the command.';
      this.parts.push(plainVerdict(use.action, use.word.text, decisionWithoutRule('ask', reason)));
    }
    if (!access || (use.action === 'read' && reveal.some((path) => isWithin(path, access.path)))) return;

    const outcome = this.decider.decide(access);
    const verdict = verdictOf(this.decider.policy.site, access, use.word.text, outcome);
    const isRead = use.action === 'read';
    const isRuledOut =
      verdict.rule !== null && (verdict.effect === 'deny' || (verdict.effect === 'ask' && isRead));
    // A write is counted and labelled when its change lands.
    if (unconfined || isRuledOut)
      this.parts.push(isRead ? verdict : { ...verdict, limitKeys: [], labels: [] });
    else if (isRead && verdict.effect === 'allow') for (const label of verdict.labels) this.labels.add(label);
  }

  /** Whether a relative path surely starts where the `cd` commands before it say. */
  private isCertain({ word, place }: FileUse): boolean {
    if (/^[~/]/.test(pathOf(word) ?? '') || (place.sure && place.steps?.length === 0)) return true;
    const folder = this.folderOf(place);
    return place.sure && folder !== null && !!unlessMissing(() => statSync(folder))?.isDirectory();
  }

  /** `cd` takes `..` from the path as written, not from where a link leads. */
  private folderOf({ steps }: Place): string | null {
    const { home } = this.decider.policy.site;
    const paths = steps?.map((step) => inThisSystem(expandHome(step, home)));
    return paths?.every((path) => path !== null) ? resolve(this.setting.cwd, ...paths) : null;
  }

  private tryLocate({ action, word, place }: FileUse): FileAccess | null {
    const path = inThisSystem(pathOf(word));
    const folder =
      path && (path.startsWith('~') || isAbsolute(path)) ? this.setting.cwd : this.folderOf(place);
    try {
      return path && folder ? this.setting.locate(action, path, folder) : null;
    } catch (error) {
      if (error instanceof Refusal) return null;
      throw error;
    }
  }

  private revealable(path: string, rule: Rule): string | null {
    const { root } = this.decider.policy.site;
    const word = { text: resolve(root, path), known: true };
    const access = this.tryLocate({ action: 'read', word, place: { steps: [], sure: true } });
    const isOpen = access && isWithin(root, access.path) && this.decider.decide(access).ceiling === 'allow';
    const isPersonal = this.decider.policy.personalRules.has(rule);
    return isOpen && (isPersonal || !this.isDeniedByUser(access)) ? access.path : null;
  }

  /** Whether a rule that the user wrote hides the file, or may hide something in the folder. */
  private isDeniedByUser(access: FileAccess): boolean {
    const { pool, personalRules } = this.decider.policy;
    const beneath = access.isFolder ? pool.rules.paths.hits(access.path, 'read', 'beneath') : [];
    return [...this.decider.decide(access).matches, ...beneath.filter(({ except }) => !except)].some(
      ({ rule }) => rule.effect === 'deny' && rule.origin === 'file' && personalRules.has(rule),
    );
  }

  private summary(text: string, advice: string | null, parts: Verdict[]): Verdict {
    if (parts.length === 0)
      return plainVerdict('run', text, decisionWithoutRule('allow', 'Nothing here needs a rule.'));
    const deciding = strictest(parts);
    const open = parts.filter(({ effect }) => effect !== 'allow');
    const grantable = open.length > 0 && open.every((part) => part.grantable);
    const grants = new Set(open.map(({ grant }) => JSON.stringify(grant)));
    const subject =
      parts.length > 1 || deciding.action !== 'run'
        ? `${deciding.action} \`${oneLine(deciding.target, 80)}\`: `
        : '';
    return {
      ...deciding,
      reason: subject + deciding.reason + (advice && deciding.effect !== 'deny' ? ` ${advice}` : ''),
      action: 'run',
      target: text,
      resolved: null,
      labels: [...new Set([...this.labels, ...parts.flatMap(({ labels }) => labels)])],
      limitKeys: [...new Set(parts.flatMap(({ limitKeys }) => limitKeys))],
      grantable,
      grant: grantable && grants.size === 1 ? deciding.grant : null,
    };
  }
}

/** Git Bash has `C:` at `/c`. Where it has any other absolute path, such as `/tmp`, cannot be known from outside. */
function inThisSystem(path: string | null): string | null {
  return process.platform === 'win32' && path && /^\/(?!\/)/.test(path) ? fromGitBash(path) : path;
}

/** Rules are compared by identity, since one that is not trusted yet can have the name of one that is. */
function sharedRules(rules: Rule[][]): Rule[] {
  return (rules[0] ?? []).filter((rule) => rules.every((own) => own.includes(rule)));
}

/** The rules that surely mean this command, and so may give it something. */
function certainRules({ matches }: Outcome): Rule[] {
  return matches.filter(({ guessed, loose }) => !guessed && !loose).map(({ rule }) => rule);
}

/** `src/*.ts` stands for its folder, unless it could match a name with a leading dot or lead upwards. */
function globFolder(use: FileUse): FileUse {
  const { text, glob } = use.word;
  const folder = posix.dirname(`${text.replace(/[*?[].*/s, '')}x`);
  const rest = folder === '.' ? text.replace(/^\.\//, '') : text.slice(folder.length);
  return glob && !/(^|\/)\./.test(rest) ? { ...use, word: { ...use.word, text: folder, known: true } } : use;
}
