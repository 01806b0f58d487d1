import type { Layer, LayerName } from '../policy/layer';
import { compilePolicy, type Layers, type Policy } from '../policy/policy';
import type { Site } from '../policy/site';
import { describeEffects } from '../policy/trust/effects/summary';
import type { PolicyEffects } from '../protocol/decision';

/** A version of one layer that waits for trust. */
export interface WaitingLayer {
  name: LayerName;
  entry: string;
  /** What it is measured against: the version last trusted, or else the preset. */
  trusted: Layer;
  /** This is undefined where the file is gone. */
  next: Layer | undefined;
  /** What the person should know about how it came to wait. */
  note?: string;
}

const UNGOVERNED =
  'No policy would govern this workspace, so agents could do whatever their own settings let them.';

/** `init` writes such a file for downloads. Were it a policy by itself, it would deny all else in every workspace. */
function onlyOpensHosts({ rules, defaults, sandbox }: Layer): boolean {
  const opensAny = rules.length > 0 || sandbox.sockets !== undefined;
  const opensHosts = opensAny && rules.every(({ effect, net }) => effect === 'allow' && net);
  return opensHosts && Object.keys(defaults).length === 0;
}

export function governs(layers: Layers): boolean {
  return Object.values({ ...layers, user: layers.user && !onlyOpensHosts(layers.user) }).some(Boolean);
}

/** All that one act of trust would put in force. It is compared only on request, since no call has to wait for that. */
export class Waiting {
  private readonly compiled: { trusted?: Policy; next?: Policy } = {};
  private described?: PolicyEffects;

  constructor(
    readonly digest: string,
    readonly layers: WaitingLayer[],
    private readonly inForce: Layers,
    private readonly site: Site,
  ) {}

  get before(): Policy {
    return (this.compiled.trusted ??= compilePolicy(this.layersWith('trusted'), this.site));
  }

  get after(): Policy {
    return (this.compiled.next ??= compilePolicy(this.layersWith('next'), this.site));
  }

  get effects(): PolicyEffects {
    if (this.described) return this.described;
    const effects = governs(this.layersWith('next'))
      ? describeEffects(this.before, this.after)
      : { loosens: [UNGOVERNED], tightens: [], alsoChanges: [] };
    const notes = this.layers.flatMap(({ note }) => note ?? []);
    return (this.described = { ...effects, alsoChanges: [...notes, ...effects.alsoChanges] });
  }

  /** A broken layer is left out, because it denies everything only until it is mended. */
  private layersWith(side: 'trusted' | 'next'): Layers {
    const { machine, user, workspace } = this.inForce;
    const layers: Layers = { machine, user, workspace };
    for (const layer of this.layers) layers[layer.name] = layer[side];
    return layers;
  }
}
