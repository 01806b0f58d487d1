// Runs one workflow as a test. The machine is prepared once, and each run gets a copy of it: one bare, one with each edit
// reviewed, and one in a draft. Where Airlock's note advised an action, the person takes it before a further run.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { developer } from '../parts/developer';
import { publishedAgent, publishedClaudeCode } from './agent/published';
import { standInAgent } from './agent/stand-in';
import { copyDisk, createDisk, removeDisks } from './machine/disk';
import { Machine } from './machine/machine';
import { type Advice, Person } from './person';
import { factsOf } from './state';
import { type Mode, MODES, type Row } from './table';
import {
  advisedCommand,
  differencesBetween,
  faultsOfBareSide,
  pointlessForEdits,
  pointlessInDraft,
  type Side,
} from './verdict';
import { type Part, partsOf, type Step, stepsOf, type Workflow } from './workflow';

const SHOWN_DIFFERENCES = 10;

class Twin {
  private readonly folder = mkdtempSync(join(tmpdir(), 'airlock-twin-'));
  private readonly parts: Part[];
  private readonly machines: Machine[] = [];

  constructor(private readonly workflow: Workflow) {
    this.parts = [developer, ...(workflow.realAgent ? [publishedClaudeCode] : []), ...partsOf(workflow)];
  }

  async prepare(): Promise<void> {
    const disk = join(this.folder, 'start');
    await createDisk(disk, this.parts);
    const machine = await this.boot(disk);
    for (const { prepare } of this.parts) if (prepare) await machine.script(prepare);
    await machine.stop();
  }

  async run(mode: Mode | 'bare', advice?: Advice): Promise<Side & { session: string }> {
    const { workflow } = this;
    const isGoverned = mode !== 'bare';
    const disk = join(this.folder, `copy-${this.machines.length}`);
    await copyDisk(join(this.folder, 'start'), disk);
    const machine = await this.boot(disk);
    const person = isGoverned ? await Person.setUpAirlock(machine, workflow) : undefined;
    let [began, milliseconds, session] = [0, 0, ''];
    const results = await (workflow.realAgent ? publishedAgent : standInAgent)(
      machine,
      workflow,
      {
        async started() {
          if (advice) await person?.follow(advice);
          else if (person && workflow.cause) session = await person.session();
          began = performance.now();
        },
        stepping(index) {
          if (person) person.step = index;
        },
        finished() {
          milliseconds = performance.now() - began - (person?.waitedMs ?? 0);
        },
      },
      mode === 'draft',
    );

    const facts = await factsOf(
      machine,
      this.parts.flatMap(({ unstable = [] }) => unstable),
    );
    for (const command of workflow.afterwards ?? []) {
      const { status, stdout, stderr } = await machine.run('bash', ['-c', command]);
      if (!isGoverned && status !== 0)
        throw new Error(`Without Airlock, \`${command}\` fails: ${stdout}${stderr}`);
      facts.set(`the person's \`${command}\``, status === 0 ? stdout : `${stdout}${stderr}status ${status}`);
    }
    person?.leave();
    await machine.stop();
    return { results, facts, reviews: person?.reviews ?? [], milliseconds, session };
  }

  async dispose(): Promise<void> {
    for (const machine of this.machines) await machine.stop();
    await removeDisks(this.folder);
  }

  private async boot(disk: string): Promise<Machine> {
    const machine = new Machine(disk, this.parts);
    this.machines.push(machine);
    await machine.startServices();
    return machine;
  }
}

type Finding = Omit<Row, 'workflow' | 'mode'>;

async function runBare(pair: Twin, steps: Step[]): Promise<Side> {
  await pair.prepare();
  const bare = await pair.run('bare');
  const [fault] = faultsOfBareSide(steps, bare);
  if (fault) throw new Error(`Without Airlock, ${fault}`);
  return bare;
}

async function compare(workflow: Workflow, pair: Twin, bare: Side, mode: Mode): Promise<Finding> {
  const steps = stepsOf(workflow);
  const pointlessReviews = mode === 'draft' ? pointlessInDraft : pointlessForEdits;
  // With TWIN_CONTROL, both sides are bare, which shows whether a workflow differs even from itself.
  let governed = await pair.run(process.env.TWIN_CONTROL ? 'bare' : mode);
  let differences = differencesBetween(steps, bare, governed);
  const pointless = pointlessReviews(steps, governed);
  const { reviews } = governed;
  const command = differences.length > 0 ? advisedCommand(governed, workflow.cause) : undefined;
  if (command) {
    governed = await pair.run(mode, { command, session: governed.session });
    differences = differencesBetween(steps, bare, governed).map((text) => `After \`${command}\`, ${text}`);
    pointless.push(...pointlessReviews(steps, governed));
  }
  const { differs, says } = (mode === 'draft' && workflow.inDraft) || {};
  const isExcused = differences.length > 0 && governed.results.some(({ told }) => says?.test(told));
  if (isExcused) differences = differences.filter((text) => !differs!.test(text));
  const wasSaid = isExcused || command !== undefined || governed.results.some(({ wasAdvised }) => wasAdvised);
  const more = differences.splice(SHOWN_DIFFERENCES).length;
  return {
    outcome: differences.length > 0 ? 'silent' : wasSaid ? 'said' : 'same',
    differences: more > 0 ? [...differences, `and ${more} more`] : differences,
    reviews: reviews.map(({ kind }) => kind),
    pointless: [...new Set(pointless)],
    ratio: governed.milliseconds / bare.milliseconds,
    addedMs: (governed.milliseconds - bare.milliseconds) / steps.length,
  };
}

function brokenRow(cause: string): Finding {
  return { outcome: 'broken', differences: [cause], reviews: [], pointless: [], ratio: null, addedMs: null };
}

/** Declares a workflow's test. `title` says what the user does. */
export function twin(title: string, workflow: Workflow): void {
  requires(needs.offline(), needs.bubblewrap());
  // oxlint-disable-next-line vitest/valid-title -- Each workflow gives its own.
  test(title, async ({ task }) => {
    const name = relative(join(import.meta.dirname, '..'), task.file.filepath).replace('.twin.ts', '');
    const record = (mode: Mode, finding: Finding): void =>
      writeFileSync(
        join(inject('twinRows'), encodeURIComponent(`${name} ${mode}`)),
        JSON.stringify({ workflow: name, mode, ...finding }),
      );
    // These rows stand if the test runs out of time.
    for (const mode of MODES) record(mode, brokenRow('It did not end.'));
    const pair = new Twin(workflow);
    onTestFinished(() => pair.dispose());
    const bare = runBare(pair, stepsOf(workflow));
    const faults: string[] = [];
    for (const mode of MODES) {
      const row = await bare
        .then((side) => compare(workflow, pair, side, mode))
        .catch((error: Error) => brokenRow(error.message));
      record(mode, row);
      const found = [...row.differences, ...row.pointless.map((text) => `A pointless review: ${text}`)];
      faults.push(...found.map((text) => `(${mode}, ${row.outcome}) ${text}`));
    }
    expect(faults.length, ['', ...faults].join('\n- ')).toBe(0);
  });
}
