<?xml version="1.0" encoding="utf-8"?>
<films>
  <film id="f1">
    <title>The Salt Orchard</title>
    <cast><actor>Mirela Voss</actor><actor>Tobias Achterberg</actor></cast>
  </film>
  <film id="f2">
    <title>Nine Winters North</title>
    <cast><actor>Kofi Brandreth</actor></cast>
  </film>
  <film id="f3">
    <title>The Salt Orchard</title>
    <cast><actor>Tobias Achterberg</actor><actor>Mirela Vos</actor><actor>Ines Quill</actor></cast>
  </film>
</films>
