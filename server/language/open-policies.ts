import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { TextDocuments } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { plainText, readPolicyFile, FileStamps } from '../config/files';
import { layerFiles } from '../config/lint';
import type { ReadFile } from '../policy/reading/layer';
import { parsePolicy, type PolicyFile } from '../policy/reading/parse';
import { getOrCreate } from '../policy/matching/wildcard';
import { Refusal, unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';
import { isWithin } from '../support/paths';
import { canonicalOrSame } from '../workspace/paths/canonical';
import { findWorkspace } from '../workspace/workspace';
import { Candidate, workspaceFor } from './candidate';
import type { Surroundings } from './surroundings';

/** One file of a candidate. */
export interface OpenPolicyFile extends PolicyFile {
  uri: string;
  candidate: Candidate;
}

/** The policy files that an editor has open, each as a part of the layer that it belongs to. */
export class OpenPolicies {
  /** The editor's folders. */
  folders: string[] = [];
  private readonly candidates = new Map<string, Candidate>();
  private readonly savedCandidates = new Map<string, Candidate>();
  private stamps = new FileStamps();
  private readonly pages = new Map<string, OpenPolicyFile>();
  private readonly parsed = new Map<string, { text: string; layer: string; result: PolicyFile }>();

  constructor(
    private readonly documents: TextDocuments<TextDocument>,
    readonly surroundings: Surroundings,
  ) {}

  /** Drops all candidates. Call this whenever a text has changed, in the editor or on disk. */
  forget(): void {
    this.candidates.clear();
    this.pages.clear();
    this.stamps = new FileStamps();
  }

  /** Returns every file that the open documents depend on, whether it exists or not. */
  filesRead(): string[] {
    this.allCandidates();
    return this.stamps.paths;
  }

  haveChangedOnDisk(): boolean {
    return !this.stamps.areCurrent();
  }

  /** Returns the candidate as it is on disk. Where nothing is unsaved, that is the candidate itself. */
  saved(candidate: Candidate): Candidate {
    const { entry, workspace } = candidate;
    const isSaved = (each: Candidate): boolean =>
      [...each.files.keys()].every((file) => readPolicyFile(file) === each.layer.texts.get(file));
    if (isSaved(candidate)) return candidate;
    const known = this.savedCandidates.get(entry);
    const saved =
      known?.workspace.root === workspace.root && isSaved(known)
        ? known
        : new Candidate(entry, workspace, this.surroundings);
    this.savedCandidates.set(entry, saved);
    return saved;
  }

  isCurrent(candidate: Candidate): boolean {
    return [...this.candidates.values()].includes(candidate);
  }

  /** Returns the candidates of the open documents. */
  allCandidates(): Candidate[] {
    return [...new Set(this.documents.keys().map((uri) => this.page(uri).candidate))];
  }

  /** Returns a file together with the candidate that it belongs to. The file need not be open. */
  page(uri: string): OpenPolicyFile {
    return getOrCreate(this.pages, uri, () => {
      const path = this.pathOf(uri);
      const folder = this.folders.find((each) => isWithin(each, path)) ?? this.folders[0] ?? dirname(path);
      const real = canonicalOrSame(path);
      const inLayers = this.layerEntries([dirname(path), folder]).map(
        (entry) => () => this.candidate(entry, folder),
      );
      for (const load of [...inLayers, () => this.candidate(real, folder)]) {
        const candidate = load();
        const file = [...candidate.files.keys()].find((each) => canonicalOrSame(each) === real);
        const parsed = file && candidate.files.get(file);
        if (parsed) return { ...parsed, uri, candidate };
      }
      throw new Refusal(`${path} cannot be read`);
    });
  }

  /** Nothing watches the layer of a file that is not open, so that is read again. */
  freshPage(uri: string): OpenPolicyFile {
    const page = this.page(uri);
    if (this.allCandidates().includes(page.candidate)) return page;
    this.pages.delete(uri);
    for (const [key, candidate] of this.candidates)
      if (candidate === page.candidate) this.candidates.delete(key);
    return this.page(uri);
  }

  /** Returns a file's address. For an open file, it is the editor's own spelling. */
  uriOf(file: string): string {
    return this.documentOf(file)?.uri ?? pathToFileURL(file).href;
  }

  /** Returns a file's text as an editor holds it or would hold it, with its own line ends. */
  textOf(uri: string): string {
    const onDisk = (): string | undefined => unlessMissing(() => readFileSync(this.pathOf(uri), 'utf8'));
    return this.documents.get(uri)?.getText() ?? onDisk()?.replace(/^\uFEFF/, '') ?? '';
  }

  versionOf(uri: string): number | undefined {
    return this.documents.get(uri)?.version;
  }

  private pathOf(uri: string): string {
    if (uri.startsWith('file:')) return fileURLToPath(uri);
    return join(this.folders[0] ?? this.surroundings.folders.home, `${fileNameFor(uri)}.yaml`);
  }

  private documentOf(file: string): TextDocument | undefined {
    const real = canonicalOrSame(file);
    return this.documents.all().find(({ uri }) => canonicalOrSame(this.pathOf(uri)) === real);
  }

  private layerEntries(places: string[]): string[] {
    const { folders } = this.surroundings;
    return places.flatMap((place) => {
      try {
        return layerFiles(findWorkspace(place, folders.home).root, folders).reverse();
      } catch (error) {
        if (error instanceof Refusal) return [];
        throw error;
      }
    });
  }

  private candidate(entry: string, folder: string): Candidate {
    const workspace = workspaceFor(entry, folder, this.surroundings.folders);
    return getOrCreate(
      this.candidates,
      `${entry}\0${workspace.root}`,
      () => new Candidate(entry, workspace, this.surroundings, this.read, this.parse),
    );
  }

  private readonly read: ReadFile = (path) => {
    this.stamps.add(path);
    const document = this.documentOf(path);
    return document ? plainText(document.getText()) : readPolicyFile(path);
  };

  private readonly parse: typeof parsePolicy = (file, text, layer) => {
    const known = this.parsed.get(file);
    if (known?.text === text && known.layer === layer) return known.result;
    const result = parsePolicy(file, text, layer);
    this.parsed.set(file, { text, layer, result });
    return result;
  };
}
