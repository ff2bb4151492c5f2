summary: A back end is tested every two seconds, and a standby takes over while it fails.
removes: A queue stands still while its back end is down, or turns into dead letters while that answers only with faults.

parameters:
  probe: {about: "a file with a request that changes nothing; `wsmb sample` makes one", file: true}
  action: {about: "the probe's action"}
  expect: {about: "an XPath test for its reply; default: any success"}
  standby: {about: "the URL that takes over; a pool needs none"}
  destination: {about: "which one to watch, by its name or URL, if the service has several"}

find: plan/destination[@scheme = 'http' or @scheme = 'pool'][not($destination) or @name = $destination]
done: written/health

requires:
  - that: /service/upstream[@queued or @consumes] or /service/plan[@queued or step[@name = 'aggregate']]/destination/@site = @site
    else: "needs message-oriented-middleware first, so that requests wait while no instance is healthy"
  - that: written/url or written/pool
    else: "its address comes from the contract; write it as the service's `to`"
  - that: $destination or not(/service/plan/destination[@scheme = 'http' or @scheme = 'pool'][not(written/health)]/@site != @site)
    else: "the service has several destinations; choose this one with --with destination={{ @name }}"
  - that: written/pool or ($probe and $standby)
    else: "needs --with probe=FILE, a request that changes nothing, and --with standby=URL"
  - that: not($standby and written/pool/tier > 1)
    else: "the pool has a standby already, so leave out --with standby"
  - that: $probe
    else: "needs --with probe=FILE, a request that changes nothing"

rewrite:
  - {do: rename, key: url, value: pool}
  - {when: $standby, do: append, key: pool, value: {url: $standby, tier: 2}}
  - {do: set, key: health, value: {request: $probe, action: $action, expect: $expect}}

changes:
  - say: >-
      Each instance is sent the probe every 2 s, and gets no requests after two failures in a row. If none passes,
      nothing is delivered, so make sure that the probe succeeds without a caller's credentials.
  - when: not($action or written/wsdl)
    say: The probe has an empty action. If the back end needs one, add --with action=ACTION.
  - when: $standby
    say: >-
      The standby gets the requests that {{ @name }} cannot take, so the two must share their data. One that may have
      been carried out is not sent to the other, unless it is `idempotent`.
  - when: $standby and (written/credentials or written/tls or written/host)
    say: The standby is called with the same `credentials`, `tls` and `host`.
  - when: not(written/pool) and not(../@queued)
    say: Operations without a queue use the pool too, and refuse callers who use NTLM or Negotiate.
  - when: written/url
    say: Metrics and `wsmb queue` show the pool and its members, so look over dashboards and alerts that name {{ @name }}.
