# The branch has an archive. It lets the head office's bus store documents there, and nothing more.

listen: 127.0.0.1:${BRANCH_PORT:-8082}
admin: {listen: "127.0.0.1:${BRANCH_ADMIN_PORT:-9465}"}
store: ${DATA:-wsmb-data}/branch

callers:
  archivist: {api_key: "${KEYS:-example}-archivist"}
  head-office: {api_key: "${KEYS:-example}-head-office"}

registry:
  types:
    Archive: {wsdl: contracts/archive.wsdl}

  federations:
    records:
      members: archivist
      offers:
        vault:
          type: Archive
          member: archivist
          url: ${SERVICES:-http://127.0.0.1:8090}/vault
          operations: [Store, Purge]
      shares:
        head-office: {types: Archive, operations: Store}

tests:
  the archivist can purge:
    request: {sample: Purge, caller: archivist}
    expect:
      sent: {vault: 1}
