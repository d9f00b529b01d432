import { type AnyTool, defineTool } from "halyard";

/** Twenty invented servers. Each has four kinds of record, with five tools for each, and five other tools. */
const SERVERS: Readonly<Record<string, readonly [records: string, actions: string]>> = {
  github: [
    "issue: a bug report or feature request in a repository|pull_request: a proposed code change|branch: a line of commits|release: a tagged version with notes",
    "merge_pull_request: Merge a pull request into its base branch|search_code: Search source code across repositories|request_review: Ask people to review a pull request|fork_repository: Fork a repository into your account|rerun_workflow: Run a failed CI workflow again",
  ],
  slack: [
    "channel: a group conversation|reminder: a timed nudge for a person|bookmark: a link saved in a channel|user_group: a set of people who can be mentioned together",
    "post_message: Send a message to a channel or person|search_messages: Search message history by keyword|add_reaction: React to a message with an emoji|set_status: Set your status text and emoji|invite_to_channel: Invite people to join a channel",
  ],
  stripe: [
    "customer: someone who pays you|invoice: a bill sent to a customer|subscription: a recurring plan that a customer pays for|coupon: a discount code",
    "refund_payment: Return the money of a charge to the customer|get_balance: Show available and pending funds|create_payout: Transfer funds to your bank account|answer_dispute: Submit evidence against a chargeback|create_payment_link: Make a shareable checkout URL",
  ],
  calendar: [
    "event: a meeting or appointment|room: a bookable meeting space|working_hours: the times when a person is available|booking_page: a public page for scheduling",
    "find_free_time: Find a slot when all attendees are free|respond_to_invite: Accept or decline an invitation|set_out_of_office: Mark days as vacation or absence|export_ics: Export a calendar as an ICS file|share_calendar: Give someone access to a calendar",
  ],
  mail: [
    "draft: an unsent email|label: a folder or tag for emails|filter: a rule that sorts incoming email|signature: text added to the end of emails",
    "send_email: Send an email to recipients|search_inbox: Search received emails by sender, subject or text|forward_email: Forward an email to someone else|download_attachment: Download a file attached to an email|report_spam: Mark an email as spam or phishing",
  ],
  jira: [
    "ticket: a unit of work in a project|sprint: a fixed period of work|epic: a large body of work that groups tickets|board: a kanban view of tickets",
    "assign_ticket: Assign a ticket to a person|transition_ticket: Move a ticket to another status, such as done|log_work: Record time spent on a ticket|add_comment: Comment on a ticket|velocity_report: Report story points completed per sprint",
  ],
  kubernetes: [
    "pod: a running group of containers|secret: sensitive configuration in a cluster|namespace: an isolated part of a cluster|ingress: a route for HTTP traffic into a cluster",
    "scale_deployment: Change the number of replicas of a deployment|pod_logs: Fetch the log output of a container|rollback_deployment: Revert a deployment to its previous revision|drain_node: Evict all pods from a node for maintenance|exec_command: Run a command inside a container",
  ],
  postgres: [
    "table: a relation with columns and rows|index: a structure that speeds up lookups|role: a database login with privileges|view: a stored query",
    "run_query: Execute a SQL statement|explain_query: Show the execution plan of a slow query|dump_database: Back up a database to a file|restore_database: Restore a database from a backup|kill_connection: Terminate a session that holds locks",
  ],
  storage: [
    "bucket: a container of objects|lifecycle_rule: a rule that expires old objects|access_key: a credential for the storage API|replication: copying of objects to another region",
    "upload_object: Upload a file to a bucket|download_object: Download a file from a bucket|presign_url: Make a temporary link to a private object|copy_object: Copy an object between buckets|bucket_usage: Report how much space a bucket takes",
  ],
  crm: [
    "lead: a prospect who may buy|deal: a sales opportunity with an amount|contact: a person with a phone number and address|account: a company that you sell to",
    "convert_lead: Turn a lead into a contact and a deal|log_call: Record notes from a phone call|forecast_revenue: Forecast sales for a quarter|merge_duplicates: Merge duplicate contacts|reassign_owner: Hand an account to another sales representative",
  ],
  helpdesk: [
    "case: a customer's support request|macro: a canned reply|article: a knowledge base page|sla_policy: a promised response time",
    "reply_to_case: Answer a customer's support request|escalate_case: Raise a case to a higher support tier|close_case: Mark a support case as solved|satisfaction_scores: Report customer satisfaction ratings|translate_case: Translate a support conversation",
  ],
  monitoring: [
    "dashboard: a page of charts|alert_rule: a condition on a metric that notifies people|synthetic_check: a periodic uptime probe of a URL|slo: a reliability objective",
    "query_metrics: Query time series such as CPU, memory or latency|search_logs: Search application logs|get_trace: Fetch a distributed trace of one request|mute_alert: Silence an alert for a while|top_errors: List the most frequent exceptions",
  ],
  oncall: [
    "incident: an outage that is being handled|rotation: a schedule of shifts|escalation_policy: the order in which responders are paged|postmortem: a review written after an outage",
    "who_is_on_call: Show who is on call now|page_responder: Page an engineer urgently|acknowledge_incident: Acknowledge an incident|resolve_incident: Mark an incident as resolved|swap_shift: Swap an on-call shift with a colleague",
  ],
  drive: [
    "document: a text document|spreadsheet: a grid of cells|folder: a container of files|presentation: a deck of slides",
    "share_file: Give people access to a file|export_pdf: Export a document as PDF|append_rows: Append rows to a spreadsheet|restore_version: Restore an earlier version of a file|search_files: Search files by name or content",
  ],
  hr: [
    "employee: a member of staff|job_posting: an open position|candidate: an applicant for a job|performance_review: a periodic appraisal",
    "request_leave: Request vacation or sick leave|leave_balance: Show remaining vacation days|get_payslip: Fetch a salary statement|org_chart: Show who reports to whom|schedule_interview: Schedule an interview with a candidate",
  ],
  shop: [
    "product: an item for sale|order: a customer's purchase|collection: a group of products|gift_card: prepaid store credit",
    "adjust_inventory: Change the stock level of a product|fulfil_order: Mark an order as shipped|abandoned_carts: List checkouts that were never completed|best_sellers: Report the top selling products|start_return: Start the return of a purchased item",
  ],
  shipping: [
    "shipment: a parcel on its way|pickup: a courier's collection|warehouse: a place that parcels are sent from|customs_form: a declaration for international parcels",
    "track_parcel: Track a package by its tracking number|compare_rates: Compare the prices of carriers|print_label: Print a shipping label|validate_address: Check that a postal address exists|file_claim: Claim for a lost or damaged package",
  ],
  dns: [
    "record: an A, CNAME, MX or TXT entry|zone: the records of one domain|certificate: a TLS certificate|redirect: a rule that forwards one URL to another",
    "register_domain: Buy a domain name|renew_domain: Extend a domain's registration|purge_cache: Purge cached pages from the CDN|block_ip: Block an IP address at the firewall|whois_lookup: Look up who owns a domain",
  ],
  accounting: [
    "expense: money spent by an employee|vendor: a supplier that you pay|budget: planned spending for a department|purchase_order: an order placed with a supplier",
    "approve_expense: Approve an expense for reimbursement|profit_and_loss: Report income and costs for a period|reconcile_bank: Match bank transactions to the books|convert_currency: Convert an amount at the exchange rate|file_tax_return: Submit a VAT or sales tax return",
  ],
  identity: [
    "user: a login account|group: a set of accounts with the same access|sso_app: an application behind single sign-on|api_token: a credential for scripts",
    "reset_password: Send a password reset link|unlock_account: Unlock an account after failed logins|reset_mfa: Remove a user's two-factor devices|revoke_sessions: Sign a user out everywhere|audit_log: Show sign-ins and administrative changes",
  ],
};

const VERBS = {
  list: "List {}s, with filters and paging",
  get: "Get one {} by its id",
  create: "Create a new {}",
  update: "Update the fields of an existing {}",
  delete: "Delete one {} permanently",
};

const inputSchema = {
  type: "object",
  properties: {
    id: { type: "string", description: "The identifier of the target" },
    fields: { type: "object", description: "Values by field name" },
    dry_run: { type: "boolean", description: "Checks the input and does nothing" },
  },
} as const;

const pairs = (text: string): string[][] => text.split("|").map((pair) => pair.split(": "));

export function catalogue({ shouldDefer }: { readonly shouldDefer: boolean }): AnyTool[] {
  return Object.entries(SERVERS).flatMap(([server, [records, actions]]) => {
    const forRecords = pairs(records).flatMap(([record = "", meaning]) =>
      Object.entries(VERBS).map(([verb, wording]) => [
        `${verb}_${record}${verb === "list" ? "s" : ""}`,
        `${wording.replace("{}", record.replaceAll("_", " "))}: ${meaning}`,
      ]),
    );
    return [...forRecords, ...pairs(actions)].map(([name, description]) =>
      defineTool({
        name: `${server}__${name}`,
        description: `${description}.`,
        inputSchema,
        shouldDefer,
        call: () => "ok",
      }),
    );
  });
}
