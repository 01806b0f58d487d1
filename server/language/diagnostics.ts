import {
  type CodeAction,
  CodeActionKind,
  type Connection,
  type Diagnostic,
  DiagnosticSeverity,
  DiagnosticTag,
} from 'vscode-languageserver/node';
import { ignoreFix } from '../policy/lints/ignore';
import { obtain } from '../policy/matching/wildcard';
import type { Fix, FixableFinding, Note, Range } from '../policy/reading/yaml';
import { TESTS_RAN, type TestsRan } from '../protocol/language';
import { visible } from '../support/text';
import type { Draft } from './draft';
import { fitTo } from './editing/edits';
import { examine, type Examination } from './findings';
import type { OpenPolicies, Page } from './open-policies';
import { publicResult } from './policy-tests';

const IDLE_CODES = ['never-decides', 'idle-exception'];
const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  note: DiagnosticSeverity.Information,
};

function toDiagnostic({ range, severity, code, message }: FixableFinding | Note): Diagnostic {
  return {
    range,
    code,
    source: 'airlock',
    message: visible(message),
    severity: SEVERITIES[severity],
    ...(IDLE_CODES.includes(code) && { tags: [DiagnosticTag.Unnecessary] }),
  };
}

/** Keeps an editor told of the findings and test results in every file of the layers that it has open. */
export class Diagnostics {
  private readonly examinations = new WeakMap<Draft, Promise<Examination>>();
  private told = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly policies: OpenPolicies,
  ) {}

  of(draft: Draft): Promise<Examination> {
    const examination = this.examinations.get(draft) ?? examine(draft);
    this.examinations.set(draft, examination);
    return examination;
  }

  async publish(): Promise<void> {
    const { policies, connection } = this;
    const drafts = policies.allDrafts();
    const examined = await Promise.all(drafts.map(async (draft) => ({ draft, ...(await this.of(draft)) })));
    if (!drafts.every((draft) => policies.isCurrent(draft))) return;

    const reports = new Map<string, { diagnostics: Diagnostic[]; tests?: TestsRan['tests'] }>();
    for (const { draft, findings, notes, tests } of examined) {
      for (const file of draft.files.keys()) {
        obtain(reports, policies.uriOf(file), () => ({
          diagnostics: [...findings, ...notes].filter((finding) => finding.file === file).map(toDiagnostic),
          tests: tests?.filter((test) => test.file === file).map(publicResult),
        }));
      }
    }
    const gone = [...this.told].filter((uri) => !reports.has(uri));
    this.told = new Set(reports.keys());
    await Promise.all([
      ...gone.map((uri) => connection.sendDiagnostics({ uri, diagnostics: [] })),
      ...[...reports].flatMap(([uri, report]) => {
        const { diagnostics, tests } = fitTo(policies.textOf(uri), report);
        const ran = tests ? [connection.sendNotification(TESTS_RAN, { uri, tests } satisfies TestsRan)] : [];
        return [connection.sendDiagnostics({ uri, diagnostics, version: policies.versionOf(uri) }), ...ran];
      }),
    ]);
  }

  /** For the findings on the lines of a range. */
  async quickFixes({ uri, draft, yaml }: Page, { start, end }: Range): Promise<CodeAction[]> {
    const { findings } = await this.of(draft);
    return findings
      .filter(
        ({ file, range }) =>
          file === yaml.file && range.start.line <= end.line && range.end.line >= start.line,
      )
      .flatMap((finding) => {
        const action = ({ title, edits }: Fix, isPreferred: boolean): CodeAction => ({
          title: visible(title),
          kind: CodeActionKind.QuickFix,
          diagnostics: [toDiagnostic(finding)],
          isPreferred,
          edit: { changes: { [uri]: edits } },
        });
        return [
          // Whether the test or the policy is wrong is not for an automatic fix to say.
          ...(finding.fix
            ? [action(finding.fix, !finding.fix.widens && finding.code !== 'failed-test')]
            : []),
          ...(finding.severity === 'warning' && finding.code !== 'failed-test'
            ? [action(ignoreFix(yaml, finding), false)]
            : []),
        ];
      });
  }
}
