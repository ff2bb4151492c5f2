// What the admin API answers, for tsc. This file is not served.

type Child = Node | string | number | null | undefined | false | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "warn" | "bad" | "info" | "plain";

/** One visit to a page. The signal says that it is over. */
interface Visit {
  query: Record<string, string | undefined>;
  signal: AbortSignal;
}

interface Service {
  name: string;
  paths: string[];
  operations: string[] | null;
}

interface Figures {
  ok: number;
  rejected: number;
  failed: number;
  undelivered: number;
  mean: number | null;
  p95: number | null;
}
interface Tally {
  count: number;
  first: number;
  last: number;
  example: string;
}
interface Trouble extends Tally {
  source: "rejected" | "failed" | "reply" | "attempt";
  code: string;
  cause: string;
}
interface Flaw extends Tally {
  service: string;
  operation: string;
  stage: string;
  mode: string;
  element: string;
  rule: string;
}
interface Operation {
  service: string;
  operation: string;
  figures: Figures;
  causes: Trouble[];
}
interface Activity {
  began: number;
  seconds: number;
  step: number;
  points: Figures[];
  figures: Figures;
  operations: Operation[];
  more: number;
}
interface Health {
  figures: Figures;
  breaker_open?: boolean;
  unhealthy?: boolean;
  waiting?: number;
  in_flight?: number;
}
interface Healths {
  seconds: number;
  nodes: Record<string, Health | undefined>;
}

interface Step {
  stage: string;
  name: string;
  detail: string | null;
}
interface Lane {
  operations: string[];
  steps: Step[];
}
interface MapNode {
  id: string;
  kind: "entrance" | "service" | "destination";
  name: string;
  url: string | null;
  lanes: Lane[];
}
interface Edge {
  from: string;
  to: string;
  when: string | null;
  operations: string[];
}
interface Topology {
  nodes: MapNode[];
  edges: Edge[];
}

interface Trigger {
  service: string;
  name: string;
  measure: "rate" | "latency" | "errors" | "depth";
  window: string;
  operations: string[] | null;
  actions: string[];
  state: "calm" | "firing" | "recovering";
  since: string | null;
  value: string;
  level: number;
  threshold: string;
  overrides: string | null;
  holds: Reach;
}

type Reach = "until-restart" | "every-node" | "this-node";

interface Shown {
  status: number | null;
  headers: [string, string][];
  body: string;
  note?: string | null;
  attachments: { id: string | null; bytes?: number }[];
}
interface Failure {
  code: string;
  reason: string;
}

interface Queue {
  service: string;
  destination: string;
  messages: Record<string, number>;
  oldest: string;
  halted: string | null;
}
interface Stuck {
  messages: number;
  state: string;
  service: string;
  destination: string;
  error: string | null;
  cause: string | null;
  reason: string | null;
  oldest: string;
  example: string;
}
interface HeldKey {
  service: string;
  key: string;
  waiting: number;
  since: string;
  awaited?: number | string;
  message?: { ref: string; state: string };
}
interface Pause {
  service: string | null;
  destination: string | null;
}
interface Summary {
  queues: Queue[];
  causes: Stuck[];
  held_keys: number;
  keys: HeldKey[];
  pauses: Pause[];
}
interface Stored {
  id: string;
  ref: string;
  state: string;
  service: string;
  operation: string;
  destination: string;
  caller: string | null;
  key: string | null;
  attempts: number;
  error: string | null;
  cause: string | null;
  waits_for: string | null;
  replaces: string | null;
  accepted_at: string;
  changed_at: string;
}
interface Letter extends Stored {
  counted_as: string | null;
  request: Shown | null;
  reply: Shown | Failure | null;
  failed_attempts: { number: number; at: string; error: string; cause: string }[];
}
interface StoredPage<T = Stored> {
  messages: T[];
  after: number | null;
  until: number;
}

interface Stop {
  point: string;
  label: string;
  ms: number;
  part: [number, number] | null;
  unchanged: boolean;
  message: Shown | null;
  failure: Failure | null;
}
interface Passage {
  id: string;
  kind: string;
  service: string;
  operation: string | null;
  caller: string | null;
  at: string;
  ms: number;
  outcome: string;
  code: string | null;
  trace: string | null;
  ref?: number;
  stops?: Stop[];
  omitted?: number;
}

interface Reload {
  ok: boolean;
  at: string;
  by: string;
  generation: number;
  errors: string[];
  warnings: string[];
  needs_restart: string[];
  drifted: { contract: string; change: string }[];
}

interface Link {
  name: string;
  url: string;
  up: boolean | null;
  error: string | null;
}
interface Federation {
  name: string;
  members: number;
  offers: number;
  types: string[];
  links: Link[];
}
interface OfferType {
  name: string;
  extends: string | null;
  properties: Record<string, string>;
  offers: number;
  bindings: { local: number; linked: number; failed: number };
}
interface Offer {
  name: string;
  type: string;
  url: string | null;
  bridge: string | null;
  member: string | null;
  properties: Record<string, unknown>;
  configured: boolean;
  until: string | null;
  healthy: boolean;
  latency: number;
  in_flight: number;
  error_rate: number;
  bindings: number;
}
interface Verdict {
  name: string;
  score: number | null;
  verdict: string;
  why: string;
}
