// Makes the code lenses of a policy file from the traces and the trust records. It judges past accesses again under
// both the saved and the typed text, and drops a replay as soon as newer typing has outdated it.
import { type CodeLens, LSPErrorCodes, ResponseError } from 'vscode-languageserver/node';
import { isMap } from 'yaml';
import { PolicyStore } from '../config/policy-store';
import { workspacePolicyPath } from '../config/starter';
import { ruleKey } from '../policy/rule';
import { getOrCreate } from '../policy/matching/wildcard';
import { START } from '../policy/yaml/yaml-file';
import type { Position } from '../protocol/decision';
import type { Flip, TrustPreview } from '../protocol/language';
import { count } from '../support/text';
import { findWorkspace } from '../workspace/workspace';
import type { Candidate } from './candidate';
import { decisionsByRule, ENOUGH_CALLS, History, type PastAccess } from './history';
import type { OpenPolicies, OpenPolicyFile } from './open-policies';
import { flipsIn, rejudge } from './replay';
import { itemsAt, textOf } from './editing/key-or-value';
import { type Suggestion, suggestRules } from './new-rules/suggest';
import { previewTrust } from './trust-preview';

interface Replayed {
  flips: Map<PastAccess, Flip>;
  suggestions: Suggestion[];
}

function lens(at: Position, title: string, command: string, ...args: unknown[]): CodeLens {
  return { range: { start: at, end: at }, command: { title, command, arguments: args } };
}

export class Insights {
  private readonly histories = new Map<string, History>();
  /** Each policy has its latest two replays here: one of the saved text, and one of the typed text. */
  private readonly replays = new Map<
    string,
    { key: string; accesses: PastAccess[]; result: Promise<Replayed>; isWanted: boolean }
  >();
  private readonly headings = new Map<string, CodeLens[]>();
  private readonly store: PolicyStore;

  constructor(
    private readonly policies: OpenPolicies,
    private readonly onTrustChange: () => void,
  ) {
    this.store = new PolicyStore(policies.surroundings.folders, { readOnly: true });
  }

  history({
    workspace: { root },
    surroundings,
  }: Pick<Candidate, 'workspace' | 'surroundings'>): PastAccess[] {
    return getOrCreate(
      this.histories,
      root,
      () => new History(surroundings.folders.state, root, {}, ENOUGH_CALLS),
    ).accesses();
  }

  decisions({ candidate, yaml }: OpenPolicyFile, rule: string): PastAccess[] {
    return decisionsByRule(this.history(candidate)).get(ruleKey(candidate.shown(yaml.file), rule)) ?? [];
  }

  /** Returns the past decisions that the unsaved text makes differently, where the saved text does not already. */
  async flips(candidate: Candidate): Promise<Flip[]> {
    const saved = this.policies.saved(candidate);
    if (!candidate.isValid || saved === candidate) return [];
    const [now, before] = await Promise.all([
      this.replay(candidate, 'typed'),
      saved.isValid ? this.replay(saved, 'saved') : null,
    ]);
    return [...now.flips]
      .filter(([access, flip]) => before?.flips.get(access)?.now.effect !== flip.now.effect)
      .map(([, flip]) => flip);
  }

  trustPreview(folder: string): Promise<TrustPreview | null> {
    const { surroundings } = this.policies;
    const workspace = findWorkspace(folder, surroundings.folders.home);
    return previewTrust(this.store, workspace, surroundings, () => this.history({ workspace, surroundings }));
  }

  async suggestions(candidate: Candidate): Promise<Suggestion[]> {
    return candidate.isValid
      ? (await this.replay(candidate, this.policies.saved(candidate) === candidate ? 'saved' : 'typed'))
          .suggestions
      : [];
  }

  /** The lenses stay in place while the text is half typed, so that its lines do not jump. */
  async lenses({ uri, candidate, yaml }: OpenPolicyFile): Promise<CodeLens[]> {
    const history = this.history(candidate);
    if (candidate.isValid)
      this.headings.set(uri, history.length > 0 ? await this.heading(uri, candidate) : []);
    const byRule = decisionsByRule(history);
    const usage = (history.length > 0 ? itemsAt(yaml, ['rules']) : []).flatMap((item) => {
      const rule = isMap(item) && item.has('effect') ? textOf(item.get('name', true)).trim() : '';
      const times = byRule.get(ruleKey(candidate.shown(yaml.file), rule))?.length ?? 0;
      const at = yaml.span(item.range ?? []).start;
      if (times > 0)
        return lens(at, `Decided ${count(times, 'call')}`, 'airlock.showDecisions', { uri, rule });
      return rule === '' ? [] : lens(at, 'Decided no traced call', '');
    });
    const loosens = this.untrusted(candidate)?.length;
    const trust = `Not trusted yet${loosens ? `: it loosens ${count(loosens, 'thing')}` : ''}. Review and trust…`;
    return [
      ...(loosens === undefined
        ? []
        : [lens(START.start, trust, 'airlock.trustPolicy', candidate.workspace.root)]),
      ...(this.headings.get(uri) ?? []),
      ...usage,
    ];
  }

  private async heading(uri: string, candidate: Candidate): Promise<CodeLens[]> {
    const [{ length: flips }, { length: rules }] = await Promise.all([
      this.flips(candidate),
      this.suggestions(candidate),
    ]);
    return [
      flips > 0 &&
        lens(START.start, `This edit would flip ${count(flips, 'past decision')}`, 'airlock.showFlips', uri),
      rules > 0 &&
        lens(
          START.start,
          `${count(rules, 'rule')} could spare approved reviews`,
          'airlock.suggestRules',
          uri,
        ),
    ].filter((each) => each !== false);
  }

  private untrusted({ entry, workspace }: Candidate): string[] | undefined {
    if (entry !== workspacePolicyPath(workspace.root)) return undefined;
    this.store.watch(workspace, this.onTrustChange);
    return this.store.get(workspace).status.untrusted?.loosens;
  }

  private replay(candidate: Candidate, which: 'saved' | 'typed'): Promise<Replayed> {
    const slot = `${which} ${candidate.entry} ${candidate.workspace.root}`;
    const policy = candidate.inPlace();
    const accesses = this.history(candidate);
    const known = this.replays.get(slot);
    if (known?.key === policy.hash && known.accesses === accesses) return known.result;
    if (known) known.isWanted = false;
    const next = { key: policy.hash, accesses, isWanted: true };
    const result = rejudge(candidate, policy, accesses, () => next.isWanted).then((verdicts) => {
      if (!next.isWanted)
        throw new ResponseError(LSPErrorCodes.ContentModified, 'the policy or its traces changed');
      return { flips: flipsIn(verdicts, policy), suggestions: suggestRules(candidate, verdicts) };
    });
    this.replays.set(slot, Object.assign(next, { result }));
    return result;
  }
}
