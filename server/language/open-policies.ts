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
import { Draft, workspaceFor } from './draft';
import type { Surroundings } from './surroundings';

/** One file of a draft. */
export interface OpenPolicyFile extends PolicyFile {
  uri: string;
  draft: Draft;
}

/** The policy files that an editor has open, each as a part of the layer that it belongs to. */
export class OpenPolicies {
  /** The editor's folders. */
  folders: string[] = [];
  private readonly drafts = new Map<string, Draft>();
  private readonly savedDrafts = new Map<string, Draft>();
  private stamps = new FileStamps();
  private readonly pages = new Map<string, OpenPolicyFile>();
  private readonly parsed = new Map<string, { text: string; layer: string; result: PolicyFile }>();

  constructor(
    private readonly documents: TextDocuments<TextDocument>,
    readonly surroundings: Surroundings,
  ) {}

  /** Drops all drafts. Call this whenever a text has changed, in the editor or on disk. */
  forget(): void {
    this.drafts.clear();
    this.pages.clear();
    this.stamps = new FileStamps();
  }

  /** Returns every file that the open documents depend on, whether it exists or not. */
  filesRead(): string[] {
    this.allDrafts();
    return this.stamps.paths;
  }

  haveChangedOnDisk(): boolean {
    return !this.stamps.areCurrent();
  }

  /** Returns the draft as it is on disk. Where nothing is unsaved, that is the draft itself. */
  saved(draft: Draft): Draft {
    const { entry, workspace } = draft;
    const isSaved = (each: Draft): boolean =>
      [...each.files.keys()].every((file) => readPolicyFile(file) === each.layer.texts.get(file));
    if (isSaved(draft)) return draft;
    const known = this.savedDrafts.get(entry);
    const saved =
      known?.workspace.root === workspace.root && isSaved(known)
        ? known
        : new Draft(entry, workspace, this.surroundings);
    this.savedDrafts.set(entry, saved);
    return saved;
  }

  isCurrent(draft: Draft): boolean {
    return [...this.drafts.values()].includes(draft);
  }

  /** Returns the drafts of the open documents. */
  allDrafts(): Draft[] {
    return [...new Set(this.documents.keys().map((uri) => this.page(uri).draft))];
  }

  /** Returns a file together with the draft that it belongs to. The file need not be open. */
  page(uri: string): OpenPolicyFile {
    return getOrCreate(this.pages, uri, () => {
      const path = this.pathOf(uri);
      const folder = this.folders.find((each) => isWithin(each, path)) ?? this.folders[0] ?? dirname(path);
      const real = canonicalOrSame(path);
      const inLayers = this.layerEntries([dirname(path), folder]).map(
        (entry) => () => this.draft(entry, folder),
      );
      for (const load of [...inLayers, () => this.draft(real, folder)]) {
        const draft = load();
        const file = [...draft.files.keys()].find((each) => canonicalOrSame(each) === real);
        const parsed = file && draft.files.get(file);
        if (parsed) return { ...parsed, uri, draft };
      }
      throw new Refusal(`${path} cannot be read`);
    });
  }

  /** Nothing watches the layer of a file that is not open, so that is read again. */
  freshPage(uri: string): OpenPolicyFile {
    const page = this.page(uri);
    if (this.allDrafts().includes(page.draft)) return page;
    this.pages.delete(uri);
    for (const [key, draft] of this.drafts) if (draft === page.draft) this.drafts.delete(key);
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

  private draft(entry: string, folder: string): Draft {
    const workspace = workspaceFor(entry, folder, this.surroundings.folders);
    return getOrCreate(
      this.drafts,
      `${entry}\0${workspace.root}`,
      () => new Draft(entry, workspace, this.surroundings, this.read, this.parse),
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
