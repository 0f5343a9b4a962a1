// The report of a binary's commands and flags, which is what it says of them itself.
import { execFileSync } from 'node:child_process';

export function reportFlags(name: string, file: string): string {
  const help = (...command: string[]): string =>
    execFileSync(process.execPath, [file, ...command, '--help'], { encoding: 'utf8', env: {} }).trimEnd();
  const [, listed = ''] = help().split('\nCommands:\n');
  const commands = (listed.match(/(?<=^ {2})\S+/gm) ?? []).filter((command) => command !== 'help');
  const texts = [help(), ...commands.map((command) => help(command))];
  return [`# ${name}`, ...texts.map((text) => `\`\`\`text\n${text}\n\`\`\``)].join('\n\n');
}
