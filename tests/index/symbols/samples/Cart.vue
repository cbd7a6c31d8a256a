<template>
  <!-- <script>function hidden() {}</script> roundCents -->
  <p title="roundCents" :class="roundCents(1)">It's roundCents: {{ roundCents(total()) }}</p>
  <CartRow @click="clear" />
</template>

<script lang="ts">
export default {
  methods: {
    clear() {},
  },
};
</script>

<script setup lang="ts" generic="T extends Array<number>">
import CartRow from "./CartRow.vue";
import { levy } from "@/tax";

const prices = ref<number[]>([]);

// Rounds half up.
function roundCents(amount: number): number {
  return Math.round(amount * 100);
}

const total = () => levy(prices.value);
</script>

<style>
.roundCents { color: red }
</style>
