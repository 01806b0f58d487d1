import {
  type CodeAction,
  CodeActionKind,
  type Connection,
  type Diagnostic,
  DiagnosticSeverity,
  DiagnosticTag,
} from 'vscode-languageserver/node';
import { ignoreFix } from '../policy/lints/ignore-comments';
import { lintWithCode } from '../policy/lints/table';
import { getOrCreate } from '../policy/matching/wildcard';
import type { Fix, FixableFinding, Note, Range } from '../policy/yaml/yaml-file';
import { TESTS_RAN, type TestsRan } from '../protocol/language';
import { visible, withQuotes } from '../support/text';
import { fitTo } from './editing/edits';
import { examine } from './findings';
import { Manual } from './manual';
import type { OpenPolicies, OpenPolicyFile } from './open-policies';
import { publicResult } from './policy-tests';

const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  note: DiagnosticSeverity.Information,
};

function toDiagnostic({ range, severity, code, message }: FixableFinding | Note, manual: Manual): Diagnostic {
  const href = manual.placeOf(code)?.uri;
  return {
    range,
    code,
    ...(href && { codeDescription: { href } }),
    source: 'airlock',
    message: visible(withQuotes(message)),
    severity: SEVERITIES[severity],
    ...(lintWithCode(code)?.marksUnusedText && { tags: [DiagnosticTag.Unnecessary] }),
  };
}

/** Sends an editor the findings and test results of every file in the layers that it has open. */
export class Diagnostics {
  /** The files whose findings the editor shows now, so that those which leave a layer can be cleared. */
  private publishedUris = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly policies: OpenPolicies,
    private readonly manual = new Manual(),
  ) {}

  async publish(): Promise<void> {
    const { policies, connection } = this;
    const candidates = policies.allCandidates();
    const examined = await Promise.all(
      candidates.map(async (candidate) => ({ candidate, ...(await examine(candidate)) })),
    );
    if (!candidates.every((candidate) => policies.isCurrent(candidate))) return;

    const reports = new Map<string, { diagnostics: Diagnostic[]; tests?: TestsRan['tests'] }>();
    for (const { candidate, findings, notes, tests } of examined) {
      for (const file of candidate.files.keys()) {
        getOrCreate(reports, policies.uriOf(file), () => ({
          diagnostics: [...findings, ...notes]
            .filter((finding) => finding.file === file)
            .map((finding) => toDiagnostic(finding, this.manual)),
          tests: tests?.filter((test) => test.file === file).map(publicResult),
        }));
      }
    }
    const gone = [...this.publishedUris].filter((uri) => !reports.has(uri));
    this.publishedUris = new Set(reports.keys());
    await Promise.all([
      ...gone.map((uri) => connection.sendDiagnostics({ uri, diagnostics: [] })),
      ...[...reports].flatMap(([uri, report]) => {
        const { diagnostics, tests } = fitTo(policies.textOf(uri), report);
        const ran = tests ? [connection.sendNotification(TESTS_RAN, { uri, tests } satisfies TestsRan)] : [];
        return [connection.sendDiagnostics({ uri, diagnostics, version: policies.versionOf(uri) }), ...ran];
      }),
    ]);
  }

  /** Returns the fixes for the findings on the lines of a range. */
  async quickFixes({ uri, candidate, yaml }: OpenPolicyFile, { start, end }: Range): Promise<CodeAction[]> {
    const { findings } = await examine(candidate);
    return findings
      .filter(
        ({ file, range }) =>
          file === yaml.file && range.start.line <= end.line && range.end.line >= start.line,
      )
      .flatMap((finding) => {
        const action = ({ title, edits }: Fix, isPreferred: boolean): CodeAction => ({
          title: visible(title),
          kind: CodeActionKind.QuickFix,
          diagnostics: [toDiagnostic(finding, this.manual)],
          isPreferred,
          edit: { changes: { [uri]: edits } },
        });
        const { fix, severity, code } = finding;
        const needsJudgement = lintWithCode(code)?.needsJudgement;
        return [
          ...(fix ? [action(fix, !fix.widens && !needsJudgement)] : []),
          ...(severity === 'warning' && !needsJudgement ? [action(ignoreFix(yaml, finding), false)] : []),
        ];
      });
  }
}
