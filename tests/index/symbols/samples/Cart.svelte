<script context="module">
  export const MAX_ITEMS = 50;
</script>

<script>
  import CartRow from "./CartRow.svelte";
  import { levy } from "$lib/tax";

  export let prices = [];

  // Rounds half up.
  function roundCents(amount) {
    return Math.round(amount * 100);
  }

  const total = () => levy(prices);
</script>

<svelte:head><script type="application/ld+json">{"name": "cart"}</script></svelte:head>
<p title="roundCents">It's roundCents.</p>
{#each prices as price}
  <CartRow cents={roundCents(price)} />
{/each}
