export async function sideBySide<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
  workers = 16,
): Promise<void> {
  const shared = items.values();
  const worker = async (): Promise<void> => {
    for (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: workers }, worker));
}

/** The numbers from 0 to `length - 1`. */
export const upTo = (length: number): number[] => Array.from({ length }, (_, index) => index);
