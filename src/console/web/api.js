// The admin API. The token stays in this tab, and leaves it only in a header, so no other site can borrow it.

const TOKEN = "wsmb-token";

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const isSignedIn = () => sessionStorage.getItem(TOKEN) !== null;

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  dispatchEvent(new Event("session"));
}

/** @param {string} token */
export async function signIn(token) {
  await exchange("api/triggers", token, {});
  sessionStorage.setItem(TOKEN, token);
  dispatchEvent(new Event("session"));
}

/** @param {string} code from a sign-in link */
export async function redeem(code) {
  await signIn((await exchange("console/sign-in", code, { method: "POST" })).token);
}

/**
 * The query for an address, with its question mark. Empty values are left out.
 * @param {Query} query
 */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} address @param {string} secret @param {RequestInit} options */
async function exchange(address, secret, options) {
  // A header's characters are bytes, and the bus reads them as UTF-8.
  const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}` };
  // Cookies stay on for a proxy in front that has its own login. The bus sets none and reads none.
  const reply = await fetch(address, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Refusal(0, "The bus does not answer.");
  });
  const answer = await reply
    .json()
    .catch(() => ({ error: `The answer, with status ${reply.status}, is not the bus's.` }));
  if (typeof answer.error === "string") throw new Refusal(reply.status, answer.error);
  return answer;
}

/**
 * @param {string} method @param {string} resource below `/api/` @param {Query} query @param {RequestInit} options
 * @returns {Promise<any>}
 */
export async function call(method, resource, query = {}, options = {}) {
  const token = sessionStorage.getItem(TOKEN) ?? "";
  try {
    return await exchange(`api/${resource}${search(query)}`, token, { method, ...options });
  } catch (error) {
    if (error instanceof Refusal && error.status === 401 && token === sessionStorage.getItem(TOKEN)) signOut();
    throw error;
  }
}

/** @param {string} resource @param {Query} query */
export const get = (resource, query = {}) => call("GET", resource, query);

/**
 * Like `get`, but gives null where the bus is not configured to have the resource.
 * @param {string} resource @param {Query} query
 */
export async function getIfAny(resource, query = {}) {
  try {
    return await get(resource, query);
  } catch (error) {
    if (error instanceof Refusal && error.status === 409) return null;
    throw error;
  }
}
