import { signal } from "@preact/signals";
import createClient from "openapi-fetch";
import type { paths } from "./schema.d.ts";
import type { Problem } from "./types.ts";

const TOKEN_KEY = "tributary-token";

/** It is kept for this tab only. */
export const token = signal(sessionStorage.getItem(TOKEN_KEY));
export const tokenWanted = signal(false);

export function signIn(typed: string) {
  sessionStorage.setItem(TOKEN_KEY, typed);
  token.value = typed;
  tokenWanted.value = false;
}

export class ApiError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export const problemOf = (error: Error | undefined) =>
  error instanceof ApiError ? error.problem : undefined;

export const api = createClient<paths>();
api.use({
  onRequest({ request }) {
    const secret = token.peek();
    if (secret !== null) request.headers.set("Authorization", `Bearer ${secret}`);
  },
  onResponse({ response }) {
    if (response.status === 401) tokenWanted.value = true;
  },
  onError: () => new Error("The coordinator cannot be reached"),
});

interface Reply<T> {
  data?: T;
  error?: { error?: Problem };
  response: Response;
}

/** The body of a successful reply. Any other is thrown. */
export async function answer<T>(call: Promise<Reply<T>>): Promise<T> {
  const { data, error, response } = await call;
  if (response.ok) return data as T;
  // A proxy in between has error pages of its own.
  throw error?.error
    ? new ApiError(error.error)
    : new Error(`The server answered ${response.status}`);
}
