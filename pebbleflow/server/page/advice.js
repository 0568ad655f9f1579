// The server's messages name command-line options. Here they name the page's controls for the same things.

const REWORDINGS = [
  [
    /Add -i ".*=FILE", or --sample "(.*)" to use the sample rows\./,
    "Choose a file for $1, or tick “Use the sample rows of $1”.",
  ],
  [/Add -i "(.*)=FILE"\./, "Choose a file for $1."],
  [/Say which (input )?it is(, as in| with) -i ".*"\./, "Check the file's headers, or choose its input beside it."],
  [
    /Have it read a dataset: pebbleflow workflow bind .*/,
    "Open the workflow, click the step, and have this input read a dataset.",
  ],
  [/Pass --dates dmy or --dates mdy\./, "Choose the date order under “Dates and numbers” when you start the run."],
  [
    /Pass --decimal "\." or --decimal ","\./,
    "Choose the decimal mark under “Dates and numbers” when you start the run.",
  ],
  [/pass --totals (keep|skip)/g, "set “Rows that may be totals” under “Dates and numbers” to $1"],
  [/pass --encoding ([\w-]+)/g, "type $1 as the encoding under “Dates and numbers”"],
  [/is supplied, and also named by --sample\./, "has a file, and is also set to use its sample rows."],
  [/^--set can change /, "A run can change "],
  [/^--set /, "Parameter "],
  [/--keep-going/, "“Keep going”"],
  [/^GET \/api\/runs lists/, "The history under Runs lists"],
];

export const inPageTerms = (text) =>
  REWORDINGS.reduce((result, [pattern, words]) => result.replace(pattern, words), text);
