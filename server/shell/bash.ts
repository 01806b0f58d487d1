import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import type * as bash from 'unbash';
import type { Place, Word } from './command';

/** What a walk through Bash text finds, in the order in which Bash would reach it. */
export interface Listener {
  /** Where the next command runs. The walk restores it after a subshell. */
  place: Place;
  /** `settings` are its leading assignments. */
  command(words: Word[], settings: Setting[]): void;
  /** A variable is set for the rest of the text. */
  assignment(setting: Setting): void;
  redirect(action: 'read' | 'write', target: Word): void;
  /** Bash evaluates the text of a variable or of a command's output. */
  evaluation(): void;
  /** Text that does not parse could be anything. */
  unknownCommand(): void;
}

export interface Setting {
  name: string;
  /** This is null where it cannot be known. */
  value: string | null;
}

const NUMERIC_TESTS = new Set(['-eq', '-ne', '-lt', '-le', '-gt', '-ge']);
const NUMBER = /^\s*-?\d*\s*$/;

/** Throws a `RangeError` for text that is nested too deeply. */
export function walkBash(text: string, listener: Listener): void {
  function children(node: SyntaxNode): void {
    forEachChild(node, visit);
  }

  function inSubshell(node: SyntaxNode, walk = children): void {
    const { place } = listener;
    walk(node);
    listener.place = place;
  }

  /** Walks a part that may not run, so that a `cd` in it leaves the folder uncertain. */
  function walkOptionalPart(walk: () => void): void {
    const { place } = listener;
    walk();
    if (listener.place !== place) listener.place = { ...listener.place, sure: false };
  }

  function loop(node: SyntaxNode): void {
    const { place } = listener;
    walkOptionalPart(() => children(node));
    // After a `cd`, the next round starts somewhere else.
    if (listener.place !== place) inSubshell(node);
  }

  /** A function runs wherever it is called from. */
  function definition(node: SyntaxNode): void {
    const { place } = listener;
    const unsure = { ...place, sure: false };
    listener.place = unsure;
    children(node);
    listener.place = listener.place === unsure ? place : unsure;
  }

  function command(node: Command): void {
    // Bash expands every word and opens every file before it runs the program.
    if (!node.name) return children(node);
    for (const part of node.prefix) {
      if (part.type === 'Assignment') assignmentParts(part);
      else visit(part);
    }
    for (const part of [node.name, ...node.suffix]) visit(part);
    const settings = node.prefix.filter((part) => part.type === 'Assignment').map(settingOf);
    const args = node.args.map((arg) => (arg.type === 'Word' ? wordOf(arg) : declarationOf(arg)));
    listener.command([wordOf(node.name), ...args], settings);
  }

  function assignmentParts(node: bash.Assignment): void {
    const hasKeys = node.value.type === 'ArrayValue' && node.text.includes('[');
    if (hasKeys || !NUMBER.test(node.index?.text ?? '')) listener.evaluation();
    children(node);
  }

  function redirect({ operator, target, descriptor }: Redirect): void {
    if (descriptor?.type === 'FileDescriptorVariable')
      listener.assignment({ name: descriptor.name, value: null });
    if (!target || target.parts?.[0]?.type === 'ProcessSubstitution') return;
    if (operator.endsWith('&') && /^(\d+-?|-)$/.test(target.value)) return;
    if (operator.startsWith('<')) listener.redirect('read', wordOf(target));
    if (operator.includes('>')) listener.redirect('write', wordOf(target));
  }

  function visit(node: SyntaxNode): void {
    if (evaluatesText(node)) listener.evaluation();
    switch (node.type) {
      case 'Script':
        // Bash would run what the parser left out.
        if (node.errors?.some(({ message }) => message.includes('nesting depth')))
          throw new RangeError('too deep');
        children(node);
        if (node.errors?.length) listener.unknownCommand();
        return;
      case 'Command':
        return command(node);
      case 'Assignment':
        assignmentParts(node);
        return listener.assignment(settingOf(node));
      case 'Redirect':
        children(node);
        return redirect(node);
      case 'Redirected':
        for (const part of [...node.redirects, node.command]) visit(part);
        return;
      case 'Statement':
        return node.background ? inSubshell(node) : children(node);
      case 'Pipeline':
        for (const part of node.commands) {
          if (node.commands.length > 1) inSubshell(part, visit);
          else visit(part);
        }
        return;
      case 'AndOr': {
        // Along `&&`, a command runs only after those before it did.
        const [first, ...rest] = node.commands;
        if (first) visit(first);
        return walkOptionalPart(() => {
          for (const [index, part] of rest.entries()) {
            if (node.operators.includes('||', index)) walkOptionalPart(() => visit(part));
            else visit(part);
          }
        });
      }
      case 'Coproc':
        if (node.name) listener.assignment({ name: node.name.value, value: null });
        return inSubshell(node);
      case 'CommandExpansion':
      case 'ArithmeticCommandExpansion':
      case 'ProcessSubstitution':
        if (!node.script) listener.unknownCommand();
        return inSubshell(node);
      case 'Subshell':
        return inSubshell(node);
      case 'For':
      case 'Select':
        listener.assignment({ name: node.name.value, value: null });
        return loop(node);
      case 'While':
      case 'ArithmeticFor':
        return loop(node);
      case 'If':
      case 'Case':
        return walkOptionalPart(() => children(node));
      case 'Function':
        return definition(node);
      case 'ParameterExpansion':
        if (node.operation?.operator.endsWith('='))
          listener.assignment({ name: node.parameter, value: null });
        return children(node);
      default:
        return children(node);
    }
  }

  visit(parse(text));
}

function evaluatesText(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'ArithmeticWord':
      return !NUMBER.test(node.value);
    case 'ArithmeticCommandExpansion':
      return true;
    case 'ParameterExpansion':
      return (
        node.prefix === '!' || !(NUMBER.test(node.index?.text ?? '') || /^[@*]$/.test(node.index?.text ?? ''))
      );
    case 'Slice':
      return !NUMBER.test(node.offset.text) || !NUMBER.test(node.length?.text ?? '');
    case 'Transform':
      return node.operand.value === 'P';
    case 'TestUnary':
      return node.operator === '-v';
    case 'TestBinary':
      return (
        NUMERIC_TESTS.has(node.operator) &&
        ![node.left, node.right].every(({ text }) => /^(-?\d+|\$[?#])$/.test(text))
      );
    default:
      return false;
  }
}

function wordOf(word: bash.Word): Word {
  const parts = (word.parts ?? []).flatMap((part): readonly bash.WordPart[] =>
    part.type === 'DoubleQuoted' || part.type === 'LocaleString' ? part.parts : [part],
  );
  const open = parts.filter(
    ({ type }) => type !== 'Literal' && type !== 'SingleQuoted' && type !== 'AnsiCQuoted',
  );
  const text = word.value;
  if (open[0]?.type === 'ProcessSubstitution' && parts.length === 1)
    return { text: '/dev/fd/63', known: true };
  const tilde = /^~(\/|$)/.test(word.text);
  const isOdd = (word.text.startsWith('~') && !tilde) || text.includes('\0');
  const glob = !isOdd && open.length > 0 && open.every(({ type }) => type === 'Glob');
  const whole = !word.text.includes('@') && !word.parts?.some((part) => open.includes(part));
  return { text, known: open.length === 0 && !isOdd, glob, whole, tilde };
}

function settingOf({ name, value, append, index }: bash.Assignment): Setting {
  const word = value.type === 'Word' && !append && !index ? wordOf(value) : null;
  return { name, value: word?.known ? word.text : null };
}

/** An assignment that is an argument, as of `export`. */
function declarationOf(node: bash.Assignment): Word {
  const { name, value } = settingOf(node);
  return value === null ? { text: node.text, known: false } : { text: `${name}=${value}`, known: true };
}
