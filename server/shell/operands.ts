import { type Arguments, parseArguments } from './arguments';
import { baseName, enter, type FileUse, literal, type Place, programName, type Word } from './command';
import { isListed } from './tools';

type Use = Omit<FileUse, 'place'>;

/** Every operand of these is a file that they read. */
const READERS =
  'cat tac head tail less more wc nl cut sort diff cmp comm paste rev strings od xxd hexdump base64 ' +
  'md5sum sha1sum sha256sum sha512sum zcat bat';
/** The first operand of these is a pattern or a program, unless an option gives that. */
const SEARCHERS = 'grep egrep fgrep rg sed awk gawk';
/** Options whose value is a file to read. */
const FILE_OPTIONS = '--file --files0-from --from-file --to-file --exclude-from --ignore-file';

const reads = (words: Word[]): Use[] => words.map((word) => ({ action: 'read', word }));
const writes = (words: Word[]): Use[] => words.map((word) => ({ action: 'write', word }));
const unconfined = (action: Use['action'], words: Word[]): Use[] =>
  words.map((word) => ({ action, word, unconfinedOnly: true }));

/** Returns the files that a common program's arguments name. */
export function fileOperands([program, ...rest]: Word[], place: Place): FileUse[] {
  const name = programName(program?.text ?? '');
  const args = parseArguments(name, rest);
  const where = name === 'git' ? gitPlace(rest, args, place) : place;
  const uses = usesOf(name, args);
  // Wherever it stands, a word that splits can bring a file with it.
  const splitting = isListed(`${READERS} ${SEARCHERS} uniq`, name)
    ? rest.filter((word) => !word.known && !word.whole && !word.glob)
    : [];
  return [...uses, ...unconfined('read', splitting)]
    .filter(({ word }) => word.text !== '-')
    .map((use) => ({ ...use, place: where }));
}

function usesOf(name: string, { options, operands }: Arguments): Use[] {
  const has = (names: string): boolean => options.some((option) => isListed(names, option.name));
  const values = (names: string): Word[] =>
    options.flatMap((option) => (isListed(names, option.name) && option.value) || []);

  if (isListed(READERS, name)) {
    return [
      ...reads([...operands, ...values(FILE_OPTIONS)]),
      ...writes(name === 'sort' ? values('--output') : []),
    ];
  }
  if (isListed(SEARCHERS, name)) {
    const files = has('--regexp --expression --file --files') ? operands : operands.slice(1);
    const searchesHere =
      files.length === 0 && (name === 'rg' || (name.endsWith('grep') && has('--recursive')));
    if (searchesHere) return [...reads(values(FILE_OPTIONS)), ...unconfined('read', [literal('.')])];
    const named = name.endsWith('awk') ? files.filter(({ text }) => !/^\w+=/.test(text)) : files;
    return [
      ...reads([...named, ...values(FILE_OPTIONS)]),
      ...unconfined('write', has('--in-place') ? named : []),
    ];
  }
  switch (name) {
    case 'source':
    case '.':
    case 'uniq':
      return reads(operands.slice(0, 1));
    case 'jq':
      return reads(has('--arg --argjson --args') ? [] : operands.slice(1));
    case 'cp':
    case 'mv': {
      const folder = values('--target-directory');
      const sources = folder.length > 0 ? operands : operands.slice(0, -1);
      const targets = (folder.length > 0 ? folder : operands.slice(1).slice(-1)).flatMap((target) =>
        folder.length > 0 || sources.length > 1 || /(^|\/)\.{0,2}$/.test(target.text)
          ? sources.map((source) => beneath(target, source))
          : target,
      );
      if (name === 'cp') return [...reads(sources), ...writes(targets)];
      return [...reads(sources), ...unconfined('delete', sources), ...unconfined('write', targets)];
    }
    case 'tee':
      return writes(operands);
    case 'touch':
    case 'mkdir':
      return unconfined('write', operands);
    case 'rm':
    case 'rmdir':
    case 'unlink':
      return unconfined('delete', operands);
    case 'git':
      // Given a path outside the repository, or `--no-index`, `git diff` reads any file.
      if (operands[0]?.text !== 'diff') return [];
      return reads(
        operands.slice(1).filter(({ text }) => has('--no-index') || /^[~/$]|(^|\/)\.\.(\/|$)/.test(text)),
      );
    default:
      return [];
  }
}

function beneath(folder: Word, source: Word): Word {
  return source.known ? { ...folder, text: `${folder.text}/${baseName(source.text)}` } : folder;
}

function gitPlace(words: Word[], { operands: [subcommand] }: Arguments, place: Place): Place {
  const { options } = parseArguments('git', words.slice(0, subcommand && words.indexOf(subcommand)));
  return options.reduce(
    (from, { name, value }) => (name === '-C' ? enter(from, value ?? literal('.')) : from),
    place,
  );
}

/** Returns the sources of a `git mv`. */
export function gitRenames([program, ...rest]: Word[], place: Place): FileUse[] {
  if (programName(program?.text ?? '') !== 'git') return [];
  const args = parseArguments('git', rest);
  if (args.operands[0]?.text !== 'mv') return [];
  return args.operands
    .slice(1, -1)
    .map((word) => ({ action: 'delete', word, place: gitPlace(rest, args, place) }));
}

/** Returns the folder of a `git worktree add`. */
export function gitWorktrees([program, ...rest]: Word[], place: Place): FileUse[] {
  if (programName(program?.text ?? '') !== 'git') return [];
  const args = parseArguments('git', rest);
  const [subcommand, verb, word] = args.operands;
  const adds = subcommand?.text === 'worktree' && verb?.text === 'add';
  return adds && word ? [{ action: 'write', word, place: gitPlace(rest, args, place) }] : [];
}
