<tool id="methloom_simulate_lineage" name="methloom simulate lineage" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>data with known branch lengths and events</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="simulate_lineage_packages"/>
    </expand>
    <expand macro="run" analysis="simulate lineage"/>
    <inputs>
        <expand macro="tree" otherwise="Without one, there are 13 blood cell types, or a random tree if you set Tips."/>
        <expand macro="simulate_lineage_settings"/>
    </inputs>
    <outputs>
        <data name="truth" format="json" from_work_dir="results/truth.json" label="True values: ${tool.name}"/>
        <data name="true_events" format="tabular" from_work_dir="results/true_events.tsv" label="True events: ${tool.name}"/>
        <data name="true_tree" format="newick" from_work_dir="results/tree.nwk" label="Tree: ${tool.name}"/>
        <data name="regions" format="bed" from_work_dir="results/islands.bed" label="Islands: ${tool.name}"/>
        <data name="sheet" format="csv" from_work_dir="results/samples.csv" label="Sample sheet: ${tool.name}"/>
        <expand macro="simulated_calls" suffix="bismark\.cov\.gz"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <conditional name="tree_source">
                <param name="source" value="typed"/>
                <param name="newick" value="(left:0.1,right:0.25)stem;"/>
            </conditional>
            <param name="islands" value="5"/>
            <output name="truth" ftype="json">
                <assert_contents>
                    <has_text text="&quot;right&quot;: 0.25"/>
                </assert_contents>
            </output>
            <output name="regions" ftype="bed">
                <assert_contents>
                    <has_n_lines n="5"/>
                </assert_contents>
            </output>
            <output_collection name="calls" type="list" count="3"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Simulates bisulfite sequencing of related cell types. Use it to try **methloom lineage** without data
of your own, or to see how many islands and reads a planned experiment needs.

**Outputs**

Give the **methylation calls**, the **sample sheet**, the **tree** and the **islands** to
**methloom lineage**. Then compare its results with the **true values** and the **true events**.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>
