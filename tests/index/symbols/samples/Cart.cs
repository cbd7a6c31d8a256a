using System.Linq;
using Shop.Tax;

namespace Shop.Carts
{
    public interface IPriced
    {
        long Total(string region);
    }

    /// <summary>Totals come from RoundCents.</summary>
    [Serializable]
    public class Cart : Record<long>, IPriced
    {
        public const int MaxItems = 50;

        public List<Item> Items { get; } = new();

        public Cart(IEnumerable<Item> items)
        {
            Items.AddRange(items);
        }

        /// <summary>
        /// Half a cent goes up.
        /// </summary>
        static long RoundCents(double amount) => (long)(amount + 0.5);

        [Obsolete("see RoundCents")]
        public long Total(string region)
        {
            return RoundCents(Levy.On(Items, region));
        }

        public override string ToString() => $"cart of {RoundCents(Net)}";
    }

    public record Line(Item Item, int Count);

    public enum State { Open, Paid }
}
