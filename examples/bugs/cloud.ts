import { token, type Token } from 'keelson';

export interface Disk {
  readonly id: string;
  readonly name: string;
  size: number;
}

/** A cloud that lives in memory. As in many real ones, names need not be unique. */
export class Cloud {
  disks: Disk[] = [];
  #made = 0;

  async find(name: string): Promise<Disk | undefined> {
    return structuredClone(this.disks.find((disk) => disk.name === name));
  }

  /** Makes another disk each time, and returns its ID. */
  async create(name: string, size: number): Promise<string> {
    const id = `disk-${++this.#made}`;
    this.disks.push({ id, name, size });
    return id;
  }

  /** Makes the disk of this name or resizes it, so it can be repeated. */
  async put(name: string, size: number): Promise<void> {
    const disk = this.disks.find((one) => one.name === name);
    if (disk) disk.size = size;
    else await this.create(name, size);
  }

  async remove(name: string): Promise<void> {
    this.disks = this.disks.filter((disk) => disk.name !== name);
  }
}

export const cloud: Token<Cloud> = token('cloud');
