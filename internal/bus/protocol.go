package bus

// Protocol is the version of what a claim hands a worker. Raise it in any release in which a plan, an assignment or a verb gains
// something: a worker would drop what it does not know, and report the job as done. Release 0.1 sent none.
const Protocol = 1
