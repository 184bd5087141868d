export type Status =
  | "waiting"
  | "running"
  | "succeeded"
  | "failed"
  | "cancelled"
  | "expired"
  | "skipped";

/** The state of a run. Times are ISO 8601 text, in UTC. */
export interface Snapshot<Result = unknown> {
  id: string;
  type: string;
  status: Status;
  /** From 0 to 100, or null when unknown. */
  progress: number | null;
  done: number | null;
  total: number | null;
  tries: number;
  last_message: string | null;
  meta: Record<string, unknown>;
  /** Seconds left. */
  eta: number | null;
  result: Result | null;
  error: string | null;
  last_ping_at: string | null;
  created_at: string;
  updated_at: string;
  started_at: string | null;
  completed_at: string | null;
  version: number;
}

/** What a request rejects with when the API refuses it. */
export interface Refusal extends Error {
  status: number;
  error: string;
  detail: string;
}

export interface RequestOptions {
  /** The signed token of a run that has no owner. */
  token?: string;
  /** Django's CSRF token, which a user who is signed in by session needs to cancel or retry. */
  csrf?: string;
  headers?: Record<string, string>;
  credentials?: RequestCredentials;
}

export interface ClientOptions extends Omit<RequestOptions, "token"> {
  /** The prefix under which `django_jobflow.urls` is included. */
  api: string;
  /** "/ws/jobflow/" by default. With null, the client only polls. */
  socket?: string | null;
}

export interface WatchOptions<Result = unknown> {
  token?: string;
  /** Gets the present state, then each newer one, until the run has ended. */
  onUpdate?(snapshot: Snapshot<Result>): void;
  /** The run is unknown or closed to this user, and watching has stopped. */
  onRefused?(refusal: Refusal): void;
  /** The server has gone out of reach, or come back. */
  onConnection?(online: boolean): void;
}

export function isFinished(snapshot: Pick<Snapshot, "status">): boolean;

export class JobflowClient {
  constructor(options: ClientOptions);
  /** Returns a function that stops watching. */
  watch<Result = unknown>(id: string, options?: WatchOptions<Result>): () => void;
  get<Result = unknown>(id: string, options?: RequestOptions): Promise<Snapshot<Result>>;
  cancel(id: string, options?: RequestOptions): Promise<Snapshot>;
  retry(id: string, options?: RequestOptions): Promise<Snapshot>;
}

export class JobflowProgress extends HTMLElement {
  readonly snapshot: Snapshot | null;
  cancel(): Promise<void>;
}

type RunEvents = {
  [Name in "update" | "finished" | Exclude<Status, "waiting" | "running"> as `jobflow:${Name}`]:
    CustomEvent<Snapshot>;
};

declare global {
  interface HTMLElementTagNameMap {
    "jobflow-progress": JobflowProgress;
  }
  interface GlobalEventHandlersEventMap extends RunEvents {
    "jobflow:missing": CustomEvent<Snapshot | null>;
  }
}
