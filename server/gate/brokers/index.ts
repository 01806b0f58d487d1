import { type StandInRequest, standInScript } from '../../egress/stand-ins/channel';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import type { Broker, ServedCommand, StartingCommand } from './broker';
import { gitTransport } from './git-transport/git-transport';
import { signing } from './signing/signing';

const BROKERS: Broker[] = [signing, gitTransport];

/** Gives the variables by which a command finds its stand-ins. */
export async function prepareBrokers(
  {
    brokers = [],
    ...command
  }: Omit<StartingCommand, 'place' | 'placeStandIn'> & Pick<ServedCommand, 'brokers'>,
  place: (text: string, mode?: number) => string,
): Promise<Record<string, string>> {
  const prepared = [...BROKERS, ...brokers].map((broker) =>
    broker.prepare({ ...command, place, placeStandIn: () => place(standInScript(broker.name), 0o755) }),
  );
  return Object.assign({}, ...(await Promise.all(prepared))) as Record<string, string>;
}

export function serveStandIn(request: StandInRequest, command: ServedCommand): Promise<number> {
  const broker = [...BROKERS, ...(command.brokers ?? [])].find(({ name }) => name === request.broker);
  if (!broker) throw new Refusal(`there is no stand-in called ${oneLine(request.broker)}`);
  return broker.serve(request, command);
}
