# What each NATS user may do. SITE stands for a site's name.
# A user reads only its own inbox, and only the watcher creates streams and workers' consumers.
watcher:
  publish:
    - casement.jobs.>
    - casement.events.*.watcher.*
    - $JS.API.INFO
    - $JS.API.STREAM.*.CASEMENT_JOBS
    - $JS.API.STREAM.*.CASEMENT_EVENTS
    - $JS.API.STREAM.MSG.*.CASEMENT_JOBS
    - $JS.API.DIRECT.GET.CASEMENT_JOBS
    - $JS.API.DIRECT.GET.CASEMENT_JOBS.>
    - $JS.API.CONSUMER.*.CASEMENT_JOBS
    - $JS.API.CONSUMER.*.CASEMENT_JOBS.>
    - $JS.API.CONSUMER.*.CASEMENT_EVENTS.>
    - $JS.API.CONSUMER.MSG.NEXT.CASEMENT_EVENTS.*
  subscribe:
    - _INBOX_watcher.>
    - casement.rpc.>
  allow_responses: true
configurator-SITE:
  publish:
    - casement.events.*.configurator-SITE.outcome
    - casement.events.*.configurator-SITE.progress
    - casement.rpc.claim.configurator-SITE.*
    - casement.rpc.renew.configurator-SITE.*
    - casement.rpc.report.configurator-SITE.*
    - $JS.API.CONSUMER.INFO.CASEMENT_JOBS.configurator-SITE
    - $JS.API.CONSUMER.MSG.NEXT.CASEMENT_JOBS.configurator-SITE
    - $JS.ACK.CASEMENT_JOBS.configurator-SITE.>
    - $JS.ACK.*.*.CASEMENT_JOBS.configurator-SITE.>
  subscribe:
    - _INBOX_configurator-SITE.>
drainer:
  publish:
    - casement.events.*.drainer.outcome
    - casement.events.*.drainer.progress
    - casement.rpc.claim.drainer.*
    - casement.rpc.renew.drainer.*
    - casement.rpc.report.drainer.*
    - $JS.API.CONSUMER.INFO.CASEMENT_JOBS.drainer
    - $JS.API.CONSUMER.MSG.NEXT.CASEMENT_JOBS.drainer
    - $JS.ACK.CASEMENT_JOBS.drainer.>
    - $JS.ACK.*.*.CASEMENT_JOBS.drainer.>
  subscribe:
    - _INBOX_drainer.>
csr-approver:
  publish:
    - casement.events.*.csr-approver.certificate
    - casement.rpc.vouch.csr-approver.*
  subscribe:
    - _INBOX_csr-approver.>
# For people with the nats CLI.
reader:
  publish:
    - $JS.API.INFO
    - $JS.API.STREAM.NAMES
    - $JS.API.STREAM.LIST
    - $JS.API.STREAM.INFO.*
    - $JS.API.CONSUMER.CREATE.CASEMENT_EVENTS.>
    - $JS.API.CONSUMER.INFO.CASEMENT_EVENTS.*
    - $JS.API.CONSUMER.MSG.NEXT.CASEMENT_EVENTS.*
    # nats stream view acknowledges what it shows, and deletes its consumer. Neither touches an event.
    - $JS.API.CONSUMER.DELETE.CASEMENT_EVENTS.*
    - $JS.ACK.CASEMENT_EVENTS.>
    - $JS.ACK.*.*.CASEMENT_EVENTS.>
  subscribe:
    - _INBOX.>
    - casement.events.>
    - casement.jobs.>
