// Finds a message's entry in the troubleshooting page. The build puts the manual beside the program, and the copy of
// the program that hooks run has it too, so the page needs no network and is of the version that gave the message.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Entry {
  /** Lines count from 1. */
  line: number;
  text: string;
  /** The heading, and each message that the text puts in quotes. `…` stands for what varies. */
  messages: string[];
}

export const troubleshootingPath = (): string => join(__dirname, 'troubleshooting.md');

export function entriesOf(page: string): Entry[] {
  return [...page.matchAll(/^### (.*)(?:\r?\n(?!#).*)*/gm)].map(({ 0: text, 1: heading = '', index }) => ({
    line: page.slice(0, index).split('\n').length,
    text: text.trim(),
    messages: [heading, ...(text.match(/"[^"]+"/g) ?? []).map((quoted) => quoted.slice(1, -1))],
  }));
}

/** Words without case or punctuation, which is how a person types them, and how any shell takes them. */
const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/['’]/g, '')
    .replace(/[^a-z\d]+/g, ' ')
    .trim();

const hasPhrase = (text: string, phrase: string): boolean => ` ${text} `.includes(` ${phrase} `);

/** The entries whose message is in `text`, each with that message's words. The first in the text comes first. */
export function entriesQuotedIn(entries: Entry[], text: string): (Entry & { words: string })[] {
  const seen = plain(text);
  return entries
    .flatMap((entry) => {
      const parts = entry.messages
        .map((message) => message.split('…').map(plain).filter(Boolean))
        .find((phrases) => phrases.every((phrase) => hasPhrase(seen, phrase)));
      return parts ? [{ ...entry, words: parts.join(' '), at: seen.indexOf(parts[0] ?? '') }] : [];
    })
    .sort((one, other) => one.at - other.at);
}

/** `typed` is a whole message, a part of one, or some words of an entry. */
export function searchEntries(entries: Entry[], typed: string): Entry[] {
  const wanted = plain(typed);
  const ways = [
    entriesQuotedIn(entries, typed),
    entries.filter(({ messages }) => messages.some((message) => hasPhrase(plain(message), wanted))),
    entries.filter(({ text }) => wanted && wanted.split(' ').every((word) => plain(text).includes(word))),
  ];
  return ways.find((found) => found.length > 0) ?? [];
}

/** The entry that explains a message, if the page has one. */
export function entryFor(message: string): ReturnType<typeof entriesQuotedIn>[number] | undefined {
  try {
    return entriesQuotedIn(entriesOf(readFileSync(troubleshootingPath(), 'utf8')), message)[0];
  } catch {
    // The caller is reporting a failure, which a damaged installation must not hide.
    return undefined;
  }
}
