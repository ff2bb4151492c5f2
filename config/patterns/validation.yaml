summary: Requests are checked against the contract before anything else is done with them.
removes: A malformed request reaches the back end, which may fail on it or carry out a part of it.

parameters:
  mode: {about: "`report` only counts and logs what is invalid; default: `enforce`"}

find: plan
# One in a detour runs only while that is on.
done: >-
  step[@name = 'validate'][@stage = 'on_receive' or @stage = 'request'][not(starts-with(@detail, 'detour '))]
  [@detail != 'report' or $mode = 'report']

requires:
  - that: ../@contract
    else: "there is no contract to check against; give the service a `wsdl`"
  - that: operation
    else: "the contract binds no operation to SOAP"
  - that: not(operation[@encoded])
    else: "{{ operation[@encoded]/@name }} is rpc/encoded, which cannot be validated; choose other operations with --operation"
  - that: not(step[@name = 'validate'][@stage = 'on_receive' or @stage = 'request'][@detail = 'report']) or $mode = 'report'
    else: "its `validate` only reports; once that finds nothing, take out `mode: report`"

rewrite:
  - {when: not($mode), do: prepend, key: request, value: validate, before: &later [to, response, reliability, operations]}
  - {when: $mode, do: prepend, key: request, value: {validate: {mode: $mode}}, before: *later}

changes:
  - when: $mode != 'report'
    say: >-
      A request that breaks the contract gets the fault `invalid-message`, even if the back end would have taken it.
      To learn first whether there are any, add --with mode=report.
  - when: $mode != 'report' and step[@stage = 'request'][@name = 'xslt' or @name = 'script' or @name = 'lookup' or @name = 'set' or @name = 'remove' or @name = 'enrich']
    say: The check comes before the other request steps, so a request that they would have mended is refused too.
  - when: $mode = 'report'
    say: A request that breaks the contract is let through, logged, and shown on the console's Validation page.
