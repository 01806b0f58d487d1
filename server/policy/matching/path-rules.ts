// Matches a path against `read`, `write` and `delete` rules. It has three tries: for relative patterns, for absolute
// patterns inside the workspace, and for all that is outside it.
import { join, sep } from 'node:path';
import { isWithin } from '../../support/paths';
import { literalNames, literalSegment, parsePathPattern, type PathPattern } from './path-pattern';
import { PathTrie } from './path-trie';
import { type FileAccess, loosens, type Match, restricts, type Rule, withoutExcepted } from '../rule';
import { namesInside, namesOf, type Site } from '../site';
import { FILE_ACTIONS, type FileAction } from '../../protocol/decision';

/** One pattern of a rule. An exception has no action. */
interface Entry {
  rule: Rule;
  action: FileAction | null;
  /** This is set for a relative pattern where it is matched outside the workspace. */
  isOutsideWorkspace: boolean;
}

export type PathHit = Match & { except: boolean };

/** The path rules of one layer. */
export class PathRules {
  /** For each absolute target, the file or folder that holds all that it can match. */
  readonly bases: { rule: Rule; action: FileAction; path: string }[] = [];
  /** The rules with a condition or a limit. */
  readonly conditional: Rule[] = [];
  private readonly rootNames: string[];
  private readonly relative: PathTrie<Entry>;
  private readonly absoluteInside: PathTrie<Entry>;
  private readonly outside: PathTrie<Entry>;

  constructor(
    rules: Rule[],
    private readonly site: Site,
  ) {
    this.rootNames = namesOf(site.root);
    this.relative = new PathTrie(site.ignoresCase.inside);
    this.absoluteInside = new PathTrie(site.ignoresCase.inside);
    this.outside = new PathTrie(site.ignoresCase.outside);
    for (const rule of rules) {
      if (!FILE_ACTIONS.some((action) => rule[action])) continue;
      if (rule.when ?? rule.limit) this.conditional.push(rule);
      for (const action of [...FILE_ACTIONS, null]) {
        const patterns = (rule[action ?? 'except'] ?? []).flatMap(parsePathPattern);
        for (const pattern of patterns) this.add(rule, action, pattern);
      }
    }
  }

  matches(access: FileAccess): Match[] {
    const matches = withoutExcepted(this.hits(access.path, access.action, 'covering'));
    for (const alias of access.aliases) {
      for (const { rule } of withoutExcepted(this.hits(alias, access.action, 'covering'))) {
        const isNew = rule.effect !== 'allow' && !matches.some((match) => match.rule === rule);
        if (isNew) matches.push({ rule, direct: false });
      }
    }
    return matches;
  }

  /**
   * Returns the targets and exceptions that cover a path or, for `beneath`, that could cover something beneath it.
   */
  hits(path: string, action: FileAction, where: 'covering' | 'beneath'): PathHit[] {
    const inside = namesInside(this.site, path);
    const entries = inside
      ? this.relative[where](inside).concat(
          ...this.fromTop(path, inside).map((names) => this.absoluteInside[where](names)),
        )
      : this.outside[where](namesOf(path));
    const hits: PathHit[] = [];
    for (const { rule, action: named, isOutsideWorkspace } of entries) {
      const reach = named && reachOf(rule, named, action);
      if (!named || reach)
        hits.push({ rule, direct: reach === 'direct' && !isOutsideWorkspace, except: !named });
    }
    return hits;
  }

  /** A file of a linked worktree also goes by the name that it has in the root. */
  private fromTop(path: string, inside: string[]): string[][] {
    const { root, worktrees } = this.site;
    if (isWithin(root, path)) return [this.rootNames.concat(inside)];
    return worktrees.some((top) => isWithin(top, path))
      ? [namesOf(path), this.rootNames.concat(inside)]
      : [namesOf(path)];
  }

  private add(rule: Rule, action: FileAction | null, { start, segments, anywhere }: PathPattern): void {
    const entry = { rule, action, isOutsideWorkspace: false };
    if (start === 'workspace') {
      this.relative.add(segments, entry);
      const appliesOutside = anywhere && (rule.effect !== 'allow' || !action);
      if (appliesOutside) this.outside.add(segments, { ...entry, isOutsideWorkspace: true });
      return;
    }
    const names = literalNames(segments);
    const [first = '', ...rest] = names;
    // Without its separator, a drive stands for the current folder there.
    const fromRoot = sep !== '/' && first.endsWith(':') ? join(first + sep, ...rest) : join(sep, ...names);
    const written = start === 'home' ? join(this.site.home, ...names) : fromRoot;
    // What Airlock itself says of `/usr` is not meant for a workspace in `/usr/src`.
    const outsideOnly = (rule.origin === 'built-in' || rule.origin === 'preset') && loosens(rule, !action);
    for (const path of new Set([written, this.site.resolve(written)])) {
      const whole = [...namesOf(path).map(literalSegment), ...segments.slice(names.length)];
      this.outside.add(whole, entry);
      if (!outsideOnly) this.absoluteInside.add(whole, entry);
      if (action) this.bases.push({ rule, action, path });
    }
  }
}

/** Says whether a rule's pattern for one action also applies to an access of another. */
function reachOf(rule: Rule, named: FileAction, asked: FileAction): 'direct' | 'implied' | null {
  if (named === asked || (named === 'write' && asked === 'delete')) return 'direct';
  if (named === 'read') return restricts(rule) ? 'implied' : null;
  return named === 'write' && rule.effect === 'allow' ? 'implied' : null;
}
