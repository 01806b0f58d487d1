import { type CodeLens, LSPErrorCodes, ResponseError } from 'vscode-languageserver/node';
import { PolicyStore } from '../config/policy-store';
import { workspacePolicyPath } from '../config/starter';
import type { NewRule } from '../policy/add-rules';
import { obtain } from '../policy/wildcard';
import { type Range, START } from '../policy/yaml';
import type { Flip } from '../protocol/language';
import { count } from '../support/text';
import type { Draft } from './draft';
import { decisionsByRule, History, type PastAccess } from './history';
import type { OpenPolicies, Page } from './open-policies';
import { flipsIn, rejudge } from './replay';
import { suggestRules } from './suggest';

/** The editor looks at the latest sessions only, up to about this many calls. */
const ENOUGH_CALLS = 10_000;

interface Replayed {
  flips: Map<PastAccess, Flip>;
  suggestions: NewRule[];
}

/** What the traces and the trust records say about the policies that are being edited. */
export class Insights {
  private readonly histories = new Map<string, History>();
  /** The latest two for each policy: what is saved, and what is typed. */
  private readonly replays = new Map<
    string,
    { key: string; accesses: PastAccess[]; result: Promise<Replayed>; isWanted: boolean }
  >();
  private readonly store: PolicyStore;

  constructor(
    private readonly policies: OpenPolicies,
    private readonly onTrustChange: () => void,
  ) {
    this.store = new PolicyStore(policies.surroundings.folders, { readOnly: true });
  }

  history({ workspace: { root }, surroundings }: Draft): PastAccess[] {
    return obtain(
      this.histories,
      root,
      () => new History(surroundings.folders.state, root, {}, ENOUGH_CALLS),
    ).accesses();
  }

  decisions({ draft, yaml }: Page, rule: string): PastAccess[] {
    return decisionsByRule(this.history(draft)).get(`${draft.shown(yaml.file)}#${rule}`) ?? [];
  }

  /** The past decisions that the unsaved text makes differently, where the saved text does not already. */
  async flips(draft: Draft): Promise<Flip[]> {
    const saved = this.policies.saved(draft);
    if (!draft.isValid || saved === draft) return [];
    const [now, before] = await Promise.all([
      this.replay(draft, 'typed'),
      saved.isValid ? this.replay(saved, 'saved') : null,
    ]);
    return [...now.flips]
      .filter(([access, flip]) => before?.flips.get(access)?.now.effect !== flip.now.effect)
      .map(([, flip]) => flip);
  }

  async suggestions(draft: Draft): Promise<NewRule[]> {
    return draft.isValid
      ? (await this.replay(draft, this.policies.saved(draft) === draft ? 'saved' : 'typed')).suggestions
      : [];
  }

  async lenses(page: Page): Promise<CodeLens[]> {
    const { uri, draft, yaml, spec } = page;
    const lenses: CodeLens[] = [];
    const add = (range: Range, title: string, command: string, argument?: unknown): void =>
      void lenses.push({
        range: { start: range.start, end: range.start },
        command: { title, command, arguments: [argument] },
      });

    const untrusted = this.untrusted(draft);
    if (untrusted) {
      const title = `Not trusted yet: it loosens ${untrusted.length > 0 ? count(untrusted.length, 'thing') : 'nothing'}. Review and trust…`;
      add(START, title, 'airlock.trustPolicy', draft.workspace.root);
    }
    const history = this.history(draft);
    if (history.length === 0) return lenses;

    const [flips, suggestions] = await Promise.all([this.flips(draft), this.suggestions(draft)]);
    if (flips.length > 0)
      add(START, `This edit would flip ${count(flips.length, 'past decision')}`, 'airlock.showFlips', uri);
    if (suggestions.length > 0)
      add(
        START,
        `${count(suggestions.length, 'rule')} could spare approved reviews`,
        'airlock.suggestRules',
        uri,
      );

    const byRule = decisionsByRule(history);
    for (const [index, { name, effect }] of (spec?.rules ?? []).entries()) {
      const times = byRule.get(`${draft.shown(yaml.file)}#${name}`)?.length ?? 0;
      const range = yaml.rangeOf(['rules', index]);
      if (times > 0)
        add(range, `Decided ${count(times, 'call')}`, 'airlock.showDecisions', { uri, rule: name });
      else if (effect) add(range, 'Decided no traced call', '');
    }
    return lenses;
  }

  private untrusted({ entry, workspace }: Draft): string[] | undefined {
    if (entry !== workspacePolicyPath(workspace.root)) return undefined;
    this.store.watch(workspace, this.onTrustChange);
    return this.store.get(workspace).status.untrusted?.loosens;
  }

  private replay(draft: Draft, which: 'saved' | 'typed'): Promise<Replayed> {
    const slot = `${which} ${draft.entry} ${draft.workspace.root}`;
    const policy = draft.inPlace();
    const accesses = this.history(draft);
    const known = this.replays.get(slot);
    if (known?.key === policy.hash && known.accesses === accesses) return known.result;
    if (known) known.isWanted = false;
    const next = { key: policy.hash, accesses, isWanted: true };
    const result = rejudge(draft, policy, accesses, () => next.isWanted).then((verdicts) => {
      if (!next.isWanted)
        throw new ResponseError(LSPErrorCodes.ContentModified, 'the policy or its traces changed');
      return { flips: flipsIn(verdicts, policy), suggestions: suggestRules(draft, verdicts) };
    });
    this.replays.set(slot, Object.assign(next, { result }));
    return result;
  }
}
